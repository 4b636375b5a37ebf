"""The trainers for any array, with scikit-learn's habits. docs/models.md describes them."""

from fixedvq.estimators.codebooks import LBG, KMeans, OnePassVQ
from fixedvq.estimators.importing import from_arrays, from_sklearn
from fixedvq.estimators.mixtures import AdaptedMixture, FullGaussian, GaussianMixture
from fixedvq.estimators.pca import PCA
from fixedvq.estimators.phrases import SegmentalKMeans

__all__ = [
    "LBG",
    "PCA",
    "AdaptedMixture",
    "FullGaussian",
    "GaussianMixture",
    "KMeans",
    "OnePassVQ",
    "SegmentalKMeans",
    "from_arrays",
    "from_sklearn",
]
