from .reading import as_pcm as as_pcm
from .reading import read_audio as read_audio
from .reading import read_blocks as read_blocks
