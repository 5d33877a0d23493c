from .decoding.validation import Decoding as Decoding
from .features.store import load_features as load_features
from .settings import ClassifySettings as ClassifySettings
from .settings import ExtractSettings as ExtractSettings
from .settings import SimulateSettings as SimulateSettings
from .workflows.classify import classify as classify
from .workflows.extract import extract as extract
from .workflows.simulate import simulate as simulate
