"""What a device asks of an estimator: the answer for a row of integers, and a new fit to rows that it has kept."""

from __future__ import annotations

from dataclasses import dataclass

from fixedvq.compiler.language import Const, In, Index, Out, Plan, Record, i32, i64, kernel, scratch, sized, u16, word
from fixedvq.kernels.model.densities import (
    Q14_TO_Q21,
    code_norms,
    component_shares,
    diagonal_keys,
    full_keys,
    nearest_key,
    row_product,
    total_cost,
)
from fixedvq.kernels.model.fitting import (
    fit_gaussians,
    grow_means,
    improve_gaussians,
    improve_means,
    spread_means,
    tally_clusters,
)
from fixedvq.kernels.model.rows import CODES, InputPlan, ModelPlan, scale_row_finely


@dataclass(frozen=True, eq=False)
class EstimatorPlan(Plan):
    model: ModelPlan
    inputs: InputPlan
    log_normaliser: Index  # Q14 nats; a log density is this, less a cost
    grows_by_lbg: Index
    iterations: Index  # of K-means, at most; of LBG, at each level
    em_iterations: Index
    variance_floor: Index  # in squared steps, Q8


class Estimator(Record):
    """A model's parameters. It holds no pointer, so it can be copied and kept in flash."""

    constants: Out[i32] = sized("constant_count")
    words: Out[word] = sized("word_count")


class Nearest(Record):
    distance: i64  # squared, in squared steps of a feature
    label: i32  # of the nearest code
    clipped: i32  # values of the row that lay beyond the range


class Likeliest(Record):
    log_density_q14: i64  # in nats, for rows in the units that the model was fitted in
    label: i32  # of the likeliest component
    clipped: i32  # values of the row that lay beyond the range


@kernel(inline=True)
def find_nearest(d: EstimatorPlan, model: Const[Estimator], features: In[word], out: Nearest) -> None:
    key = nearest_key(d.model, features, model.constants, model.words, d.model.components)
    out.distance, out.label = key >> 9, i32(key) & 511


@kernel(inline=True)
def find_likeliest(
    d: EstimatorPlan, keys: In[i64], least: i64, out: Likeliest, has_shares: Index, shares: Out[u16]
) -> None:
    total = total_cost(d.model, keys, least)
    out.log_density_q14, out.label = d.log_normaliser - (total >> Q14_TO_Q21), i32(least) & 511
    if has_shares:
        component_shares(d.model, keys, total, shares)


@kernel(inline=True)
def score_diagonal(
    d: EstimatorPlan, model: Const[Estimator], features: In[word], out: Likeliest, has_shares: Index, shares: Out[u16]
) -> None:
    keys = scratch(i64, d.model.components)
    least = diagonal_keys(d.model, features, model.constants, model.words, keys)
    find_likeliest(d, keys, least, out, has_shares, shares)


@kernel(inline=True)
def score_full(
    d: EstimatorPlan, model: Const[Estimator], inputs: In[i32], out: Likeliest, has_shares: Index, shares: Out[u16]
) -> None:
    features, keys = scratch(i32, d.model.columns), scratch(i64, d.model.components)
    out.clipped = scale_row_finely(d.inputs, inputs, features)
    least = full_keys(d.model, features, model.constants, model.words, keys)
    find_likeliest(d, keys, least, out, has_shares, shares)


@kernel("projection")
def project_row(d: EstimatorPlan, model: Const[Estimator], inputs: In[i32], out: Out[i32]) -> i32:
    """Write the row's place along each axis, and return how many of its values were clipped."""
    features = scratch(i32, d.model.columns)
    clipped = scale_row_finely(d.inputs, inputs, features)
    for k in range(d.model.components):
        out[k] = model.constants[k] + row_product(
            d.model, features, model.words[k * d.model.columns :], d.model.columns
        )
    return clipped


@kernel(inline=True)
def fit_again(d: EstimatorPlan, model: Estimator, rows: In[word], count: Index, work: Out[i64]) -> None:
    """Go on from the model as it stands, by K-means or by EM."""
    if d.model.form == CODES:
        improve_means(d.model, rows, count, model.words, d.model.components, d.iterations, work)
        code_norms(d.model, model.words, d.model.components, model.constants)
    else:
        passes = d.em_iterations if d.em_iterations > 0 else 1
        improve_gaussians(d.model, rows, count, model.constants, model.words, passes, d.variance_floor, work)


@kernel(inline=True)
def fit_afresh(d: EstimatorPlan, model: Estimator, rows: In[word], count: Index, seed: i32, work: Out[i64]) -> None:
    """Cluster the rows, with the means at the start of the model's words. A mixture is then made of the clusters."""
    if d.grows_by_lbg:
        grow_means(d.model, rows, count, model.words, d.iterations, work)
    else:
        spread_means(d.model, rows, count, seed, model.words, work)
        improve_means(d.model, rows, count, model.words, d.model.components, d.iterations, work)
    if d.model.form == CODES:
        code_norms(d.model, model.words, d.model.components, model.constants)
    else:
        tally_clusters(d.model, rows, count, model.words, d.model.components, 1, work)
        fit_gaussians(d.model, work, 1, d.variance_floor, model.constants, model.words)
        improve_gaussians(d.model, rows, count, model.constants, model.words, d.em_iterations, d.variance_floor, work)
