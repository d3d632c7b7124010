/* TD(0) on afterstates for 2048 alone: a 64-bit board, four fixed 6-tuples read by bit extraction,
   weights of like boards close together, huge pages, and every look-up of a move fetched ahead. Needs BMI2. */
#include <immintrin.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { TUPLES = 4, ACTIVE = 32 };
static const uint64_t masks[TUPLES] = {0x3F, 0x3F0, 0x77, 0x770};
static const uint64_t EACH_PLANE = 0x0001000100010001;
static uint16_t slid[65536];
static uint32_t points[65536];
static uint64_t generator;

static uint64_t draw(void) {
    uint64_t z = generator += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

static void tabulate(void) {
    for (int line = 0; line < 65536; line++) {
        int out = 0, filled = 0, last = 0, score = 0;
        for (int place = 0; place < 4; place++) {
            int tile = line >> 4 * place & 15;
            if (tile && tile == last && tile < 15) {
                out += 1 << 4 * (filled - 1), score += 2 << tile, last = 0;
            } else if (tile) {
                out |= tile << 4 * filled++, last = tile;
            }
        }
        slid[line] = out, points[line] = score;
    }
}

static uint64_t mirror(uint64_t b) {
    b = (b & 0x0F0F0F0F0F0F0F0F) << 4 | (b >> 4 & 0x0F0F0F0F0F0F0F0F);
    return (b & 0x00FF00FF00FF00FF) << 8 | (b >> 8 & 0x00FF00FF00FF00FF);
}

static uint64_t transpose(uint64_t b) {
    uint64_t swap = (b ^ b >> 12) & 0x0000F0F00000F0F0;
    b ^= swap ^ swap << 12;
    swap = (b ^ b >> 24) & 0x00000000FF00FF00;
    return b ^ swap ^ swap << 24;
}

static inline uint64_t slide(uint64_t board, int direction, int *score) {
    if (direction & 2) board = transpose(board);
    if (direction & 1) board = mirror(board);
    uint64_t out = 0;
    *score = 0;
    for (int shift = 0; shift < 64; shift += 16) {
        out |= (uint64_t)slid[board >> shift & 65535] << shift;
        *score += points[board >> shift & 65535];
    }
    if (direction & 1) out = mirror(out);
    return direction & 2 ? transpose(out) : out;
}

static uint64_t with_tile(uint64_t board) {
    uint64_t any = board | board >> 2, bits = draw();
    uint64_t empty = ~(any | any >> 1) & 0x1111111111111111;
    uint64_t cell = _pdep_u64(1ull << ((bits >> 32) * __builtin_popcountll(empty) >> 32), empty);
    return board | cell << ((uint32_t)bits < 429496730);
}

static inline uint64_t swapped(uint64_t word, uint64_t mask, int distance) {
    uint64_t difference = (word ^ word >> distance) & mask * EACH_PLANE;
    return word ^ difference ^ difference << distance;
}

/* As four planes of 16 bits, one for each bit of a cell, so that an index interleaves its cells. */
static inline void locate(uint64_t board, const float *weights, uint32_t *cells) {
    uint64_t views[8] = {0};
    for (int bit = 0; bit < 4; bit++) views[0] |= _pext_u64(board, 0x1111111111111111ull << bit) << 16 * bit;
    views[1] = swapped(swapped(views[0], 0x5555, 1), 0x3333, 2);
    for (int view = 0; view < 2; view++) views[view + 2] = swapped(swapped(views[view], 0x0F0F, 4), 0x00FF, 8);
    for (int view = 0; view < 4; view++) views[view + 4] = swapped(swapped(views[view], 0x0A0A, 3), 0x00CC, 6);
    for (int view = 0; view < 8; view++)
        for (int tuple = 0; tuple < TUPLES; tuple++) {
            *cells = tuple << 24 | _pext_u64(views[view], masks[tuple] * EACH_PLANE);
            __builtin_prefetch(weights + *cells++);
        }
}

static inline float weigh(const float *weights, const uint32_t *cells) {
    float sums[4] = {0};
    for (int entry = 0; entry < ACTIVE; entry++) sums[entry & 3] += weights[cells[entry]];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* Returns the mean score of the games that ended. */
double learn(float alpha, int64_t moves) {
    size_t bytes = sizeof(float) * TUPLES << 24;
    float *weights = aligned_alloc(1 << 21, bytes);
    madvise(weights, bytes, MADV_HUGEPAGE);
    memset(weights, 0, bytes);
    tabulate();
    generator = 0;
    double total = 0, games = 0;
    while (moves > 0) {
        uint64_t board = with_tile(with_tile(0));
        uint32_t cells[4][ACTIVE], previous[ACTIVE];
        for (int length = 0;; length++, moves--) {
            uint64_t after[4];
            int scores[4], chosen = -1;
            float best = 0;
            for (int direction = 0; direction < 4; direction++) {
                after[direction] = slide(board, direction, scores + direction);
                if (after[direction] != board) locate(after[direction], weights, cells[direction]);
            }
            for (int direction = 0; direction < 4; direction++) {
                if (after[direction] == board) continue;
                float value = scores[direction] + weigh(weights, cells[direction]);
                if (chosen < 0 || value > best) best = value, chosen = direction;
            }
            if (length > 0) {
                float change = alpha * (best - weigh(weights, previous));
                for (int entry = 0; entry < ACTIVE; entry++) weights[previous[entry]] += change;
            }
            if (chosen < 0) break;
            memcpy(previous, cells[chosen], sizeof previous);
            total += scores[chosen];
            board = with_tile(after[chosen]);
        }
        games++;
    }
    free(weights);
    return total / games;
}
