/* Q-learning as one would write it by hand in C: one method, constant settings, no bookkeeping. */
#include <stdint.h>

static inline uint64_t next_bits(uint64_t *word) {
    uint64_t z = (*word += 0x9E3779B97F4A7C15u);
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9u;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBu;
    return z ^ (z >> 31);
}

static inline double uniform(uint64_t *word) { return (int64_t)(next_bits(word) >> 11) * 0x1p-53; }

static inline double maximum(const double *row, int actions) {
    double best = row[0];
    for (int a = 1; a < actions; a++) best = row[a] > best ? row[a] : best;
    return best;
}

void learn(double *restrict q, const float *cumulative, const int32_t *next_state,
           const float *reward, const uint8_t *terminated, const int32_t *starts, int start_count,
           int actions, int width, int max_steps, double alpha, double epsilon, double gamma,
           int64_t steps, uint64_t word) {
    int state = starts[0], length = 0, tied[actions];
    for (int64_t t = 0; t < steps; t++) {
        double *row = q + state * actions;
        int action;
        if (uniform(&word) < epsilon) {
            action = uniform(&word) * actions;
        } else {
            double best = maximum(row, actions);
            int ties = 0;
            for (int a = 0; a < actions; a++) { tied[ties] = a; ties += row[a] == best; }
            action = tied[ties > 1 ? (int)(uniform(&word) * ties) : 0];
        }
        int slot = (state * actions + action) * width;
        if (width > 1) {
            float u = uniform(&word);
            int column = 0;
            for (int k = 0; k < width - 1; k++) column += cumulative[slot + k] <= u;
            slot += column;
        }
        state = next_state[slot];
        double ahead = terminated[slot] ? 0 : gamma * maximum(q + state * actions, actions);
        row[action] += alpha * (reward[slot] + ahead - row[action]);
        if (terminated[slot] || ++length >= max_steps) {
            state = starts[(int)(uniform(&word) * start_count)];
            length = 0;
        }
    }
}
