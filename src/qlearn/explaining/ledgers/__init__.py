"""What a page needs in order to show an agent's stored numbers at any step, for each store."""

from qlearn.explaining.ledgers.base import Ledger
from qlearn.explaining.ledgers.features import ModelFeatureLedger, RingLedger
from qlearn.explaining.ledgers.tables import SharedLedger, TableLedger
from qlearn.explaining.watcher import Watcher
from qlearn.learning.feature_workspace import FeatureWorkspace
from qlearn.learning.shared_workspace import SharedWorkspace


def ledger_for(trial: Watcher) -> Ledger:
    workspace = trial.workspace
    if isinstance(workspace, FeatureWorkspace):
        return ModelFeatureLedger(trial) if workspace.ring is None else RingLedger(trial)
    return SharedLedger(trial) if isinstance(workspace, SharedWorkspace) else TableLedger(trial)
