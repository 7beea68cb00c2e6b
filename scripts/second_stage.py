"""A hidden layer and a logistic model on DINOv2's patches: the second stage of `builtin`."""

from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
import torch.nn.functional as F
from PIL import Image
from poor_camera import BILINEAR
from views import Views

from catclf._support.parallel import ordered_map
from catclf.features import graphs
from catclf.features.networks import start_session
from catclf.features.sets import HIDDEN_UNITS, SETS
from catclf.features.weights import DINOV2
from catclf.inputs.items import to_item
from catclf.scoring import regions

PATCHES, GRID = SETS["patches"], 16
VIEWS = {False: 13_000, True: 2500}  # of the photos that are not held out, and of those that are
OFTEN = {"whole": 1.0, "crop": 0.5, "view": 0.5}  # some views show too little to tell
STEPS, BATCH, RATE, DECAY, DROPOUT = 6000, 32, 1e-3, 0.3, 0.45
GAINS = 0.5, 0.15  # of a patch's token and of the class token, so that the patch leads


class Sample(NamedTuple):
    tokens: np.ndarray  # the class token, then the patches'
    cat: np.ndarray  # how much of each patch is cat
    is_cat: bool
    kind: str  # whole, crop or view
    held_out: bool


def samples(sources):
    """Each photo whole; a crop round its animal, as a closer look would take; and random views."""
    session = start_session(graphs.dinov2_tokens(safetensors.numpy.load(DINOV2.fetch()), GRID))

    def tokens(image, crop=(0, 0, 1, 1)):
        with to_item(image, "").open() as picture:
            return session.run(None, {"image": picture.view(PATCHES.side, crop)[None]})[0]

    def of_photo(source):
        size, photo, mask = source.image.size, source.photo, Image.fromarray(source.mask)
        low, high = ((source.centre + side * source.extent / 2) / size for side in (-1, 1))
        crops = {"whole": (0, 0, 1, 1)}
        if regions.area(crop := regions.square_around((*low, *high), size, 1.3, 0.3)) < 0.7:
            crops["crop"] = crop
        own = []
        for kind, crop in crops.items():
            animal = mask.resize((GRID, GRID), BILINEAR, tuple(np.multiply(crop, mask.width)))
            cat = np.asarray(animal) * photo.is_cat
            own.append(Sample(tokens(photo.path, crop), cat, photo.is_cat, kind, photo.held_out))
        return own

    found = [sample for own in ordered_map(of_photo, sources) for sample in own]
    for held_out, count in VIEWS.items():
        views = Views([source for source in sources if source.photo.held_out == held_out])

        def of_view(number, views=views, held_out=held_out):
            view = views.draw((256, 256), np.random.default_rng([2, held_out, number]))
            image = Image.fromarray(view.image)
            return Sample(tokens(image), view.cat, view.label, "view", held_out)

        found += [s for s in ordered_map(of_view, range(count)) if not np.isnan(s.is_cat)]
    return found


def train(samples):
    """The hidden layer and θ. Only the units get weights: the tokens are there to be taught on."""
    torch.manual_seed(0)
    tokens, cat, y, kinds, _ = zip(*samples, strict=True)
    X, cat, y = (torch.from_numpy(np.array(part)) for part in (tokens, cat, np.float32(y)))
    own, whole = (torch.nn.Linear(PATCHES.size, HIDDEN_UNITS, bias) for bias in (True, False))
    out = torch.nn.Linear(HIDDEN_UNITS, 1)
    patch_bias = torch.nn.Parameter(torch.tensor(-2.0))
    parameters = [*own.parameters(), whole.weight, *out.parameters(), patch_bias]
    optimiser = torch.optim.AdamW(parameters, RATE, weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / STEPS)

    def units(x):
        x = x * PATCHES.scale
        return (own(x[:, 1:] * GAINS[0]) + whole(x[:, :1] * GAINS[1])).relu()

    often = torch.tensor([OFTEN[kind] for kind in kinds])
    for batch in torch.multinomial(often, STEPS * BATCH, replacement=True).view(STEPS, BATCH):
        # A value is dropped from all of a picture's patches at once, so that none is relied on.
        kept = F.dropout(torch.ones(BATCH, 1, PATCHES.size), DROPOUT)
        scores = units(X[batch] * kept) @ out.weight[0]
        z = scores.logsumexp(1) - np.log(PATCHES.patches) + out.bias
        loss = F.binary_cross_entropy_with_logits(z, y[batch])
        loss += F.binary_cross_entropy_with_logits(scores + patch_bias, cat[batch].flatten(1))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

    with torch.no_grad():
        layer = torch.vstack([own.weight.T * GAINS[0], whole.weight.T * GAINS[1], own.bias])
        # Units are stored in eighths, up to 16. Scale each to use that range.
        gain = 14 / units(X[::10]).amax((0, 1)).clamp(0.01)
        theta = torch.cat([torch.zeros(PATCHES.size), out.weight[0] / gain, out.bias])
        return (layer * gain).numpy(), theta.double().numpy()
