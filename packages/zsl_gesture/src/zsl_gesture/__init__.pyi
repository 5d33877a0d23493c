from .evaluation.scores import Scores as Scores
from .settings import SimulateSettings as SimulateSettings
from .settings import TrainSettings as TrainSettings
from .workflows.evaluate import evaluate as evaluate
from .workflows.simulate import simulate as simulate
from .workflows.train import train as train
