"""Logistic regression on a picture that is a set of patches, any one of which may hold the cat.

    X     (m, p, n)  p patches an image, each with n values
    w, b  (k, n) and (k,), for k models at once
    s     (k, m, p)  each patch's score wᵀx

The picture's logit is the soft maximum of its patches' scores. With one patch it is wᵀx + b.
"""

import numpy as np

from catclf.maths.logistic import Array, sigmoid


def scores(X: Array, w: Array) -> Array:
    """s = wᵀx for each patch x."""
    m, p, n = X.shape
    s: Array = (w @ X.reshape(m * p, n).T).reshape(-1, m, p)
    return s


def soft_maximum(s: Array) -> tuple[Array, Array]:
    """log mean exp(s) over the patches, and its derivative α: each patch's share of the sum."""
    top = s.max(axis=-1, keepdims=True)
    e = np.exp(np.maximum(s - top, -50))  # the floor keeps float32 out of its slow, tiny range
    total = e.sum(axis=-1, keepdims=True)
    return (top + np.log(total / s.shape[-1]))[..., 0], e / total


def logits_and_gradient(
    X: Array, y: Array, w: Array, b: Array, weight: Array
) -> tuple[Array, Array, Array]:
    """z = log mean exp(wᵀx) + b, and the derivatives of Σ weight · cross-entropy by w and b.

    ∂z/∂w = Σ αx, so an image pulls on w through the patches that decided its answer.
    """
    m, p, n = X.shape
    pooled, alpha = soft_maximum(scores(X, w))
    z = pooled + b[:, None]
    dz = weight * (sigmoid(z) - y)
    ds = (dz[..., None] * alpha).astype(X.dtype)
    dw = ds.reshape(-1, m * p) @ X.reshape(m * p, n)
    db = dz.sum(axis=1)
    return z, dw, db
