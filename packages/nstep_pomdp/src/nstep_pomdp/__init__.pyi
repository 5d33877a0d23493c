from .settings import SweepSettings as SweepSettings
from .settings import TrainSettings as TrainSettings
from .study.store import RunResult as RunResult
from .tasks.factory import make_task as make_task
from .workflows.sweep import sweep as sweep
from .workflows.train import train as train
