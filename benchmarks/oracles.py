"""librosa's and Kaldi's own features, from the arguments that `design_like` takes."""

import numpy as np
import pytest

KALDI_OPTIONS = {
    "sample_frequency": "frame_opts.samp_freq",
    "frame_length": "frame_opts.frame_length_ms",
    "frame_shift": "frame_opts.frame_shift_ms",
    "window_type": "frame_opts.window_type",
    "preemphasis_coefficient": "frame_opts.preemph_coeff",
    "remove_dc_offset": "frame_opts.remove_dc_offset",
    "round_to_power_of_two": "frame_opts.round_to_power_of_two",
    "num_mel_bins": "mel_opts.num_bins",
    "low_freq": "mel_opts.low_freq",
    "high_freq": "mel_opts.high_freq",
}


def librosa_features(pcm, *, log_mel=False, n_mfcc=20, lifter=0, mel_norm="slaney", amin=1e-10, **arguments):
    librosa = pytest.importorskip("librosa")
    powers = librosa.feature.melspectrogram(y=pcm / 32768, center=False, norm=mel_norm, **arguments)
    logs = librosa.power_to_db(powers, amin=amin, top_db=None)
    return (logs if log_mel else librosa.feature.mfcc(S=logs, n_mfcc=n_mfcc, lifter=lifter)).T


def kaldi_features(pcm, *, log_mel=False, **arguments):
    knf = pytest.importorskip("kaldi_native_fbank")
    options = knf.FbankOptions() if log_mel else knf.MfccOptions()
    options.frame_opts.dither, options.use_energy = 0, False
    for name, value in arguments.items():
        if name in KALDI_OPTIONS:
            group, option = KALDI_OPTIONS[name].split(".")
            setattr(getattr(options, group), option, value)
        elif not log_mel:
            setattr(options, name, value)
    stream = (knf.OnlineFbank if log_mel else knf.OnlineMfcc)(options)
    stream.accept_waveform(options.frame_opts.samp_freq, pcm.astype(np.float32))
    stream.input_finished()
    return np.array([stream.get_frame(t) for t in range(stream.num_frames_ready)])


ORACLES = {"librosa": librosa_features, "kaldi": kaldi_features}


def agreement_db(found, exact):
    assert found.shape == exact.shape
    return 10 * np.log10(np.square(exact).sum() / np.square(found - exact).sum())
