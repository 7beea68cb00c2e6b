"""What a model file holds for teaching: a stage's Hessian, and its looks at corrected pictures."""

import h5py
import numpy as np

from catclf._support import hdf5
from catclf.features.sets import FeatureSet
from catclf.grading.summary import KeptLook, Memory
from catclf.maths.hessian import Hessian
from catclf.models import arrays


def write(group: h5py.Group, memory: Memory) -> None:
    if len(memory.hessian.root):
        arrays.write(group, "hessian_root", memory.hessian.root.astype(np.float32))
        arrays.write_number(group, "hessian_floor", memory.hessian.l2)
    if memory.kept:
        digests, labels, margins, patches = zip(*memory.kept, strict=True)
        arrays.write(group, "kept_pictures", np.array(digests, np.uint64))
        arrays.write(group, "kept_answers", np.column_stack([labels, margins]))
        arrays.write(group, "kept_patches", np.array(patches))


def read(group: h5py.Group, features: FeatureSet) -> Memory:
    shape = len(hdf5.dataset(group, "hessian_root")), features.size + 1
    floor = float(arrays.checked(group, "hessian_floor", ()))
    hessian = Hessian(arrays.checked(group, "hessian_root", shape), floor)
    if "kept_patches" not in list(group):
        return Memory(hessian)
    count = len(patches := arrays.stored(group, "kept_patches").astype(features.dtype))
    if patches.shape[1:] != (features.patches, features.size) or not np.isfinite(patches).all():
        raise ValueError("'kept_patches' are not this stage's features")
    labels, margins = arrays.checked(group, "kept_answers", (count, 2)).T
    digests = arrays.stored(group, "kept_pictures").astype(np.uint64).reshape(count).tolist()
    columns = digests, (labels > 0).tolist(), margins.tolist(), patches
    return Memory(hessian, tuple(map(KeptLook, *columns, strict=True)))
