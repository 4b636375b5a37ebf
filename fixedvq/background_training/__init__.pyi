from .synthetic import synthetic_background as synthetic_background
from .synthetic import synthetic_speaker as synthetic_speaker
from .training import train_background as train_background
