"""Our network in PyTorch, and the loop that distils the teacher into it."""

import math
import time
from itertools import chain

import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from torch.nn.utils import fuse_conv_bn_weights
from views import Views

from catclf.features import graphs, mobilenet
from catclf.features.weights import MOBILENET

FIRST_TO_LEARN = "blocks.3.0.conv_pwl"  # earlier layers find edges and textures, for any task
TRIAL_STEPS, FINAL_STEPS = 10_000, 8_000
SIZE, BATCH = (256, 256), 16
RATE, HEAD_RATE, DECAY, WARM_UP = 3.5e-4, 2e-3, 0.05, 200
SCENERY_LOSS, ANIMAL_LOSS = 0.6, 3.0  # weights of the vectors' squared error
CELL_LOSS, PICTURE_LOSS = 1.0, 0.3  # and of the cross-entropies
PUBLISHED_SHARE = 0.2  # of the starting weights, in those that are exported
SHARPNESS = 1.5  # multiplies the exported θ, so that a small cat stands out from its scenery


def _conv(x, kernel, bias, group, pads, strides):
    """In a layer that learns, a batch norm may stand in for the bias."""
    if isinstance(bias, torch.nn.Module):
        return bias(_conv(x, kernel, None, group, pads, strides))
    kernel, bias = kernel.to(x.dtype), None if bias is None else bias.to(x.dtype)
    if x.requires_grad and strides != [1, 1]:  # the same, with a far quicker gradient on a CPU
        y = F.conv2d(x, kernel, bias, 1, pads[0], 1, group)[:, :, ::2, ::2]
        return y.contiguous(memory_format=torch.channels_last)
    return F.conv2d(x, kernel, bias, strides, pads[0], 1, group)


OPERATORS = {
    "Add": torch.add,
    "Mul": torch.mul,
    "Relu": F.relu_,
    "HardSwish": F.hardswish,
    "HardSigmoid": lambda x, alpha: F.hardsigmoid(x),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "Resize": lambda x, _, scales, mode: F.interpolate(x, scale_factor=2, mode="bilinear"),
    "Conv": _conv,
}


class Student(torch.nn.Module):
    """The network, and a logistic model on its patches."""

    def __init__(self):
        super().__init__()
        published = safetensors.torch.load(MOBILENET.fetch())
        folded = mobilenet.folded_layers({name: v.numpy() for name, v in published.items()})
        self.layers, self.parts, learns = {}, torch.nn.ParameterList(), False
        for name, shape in mobilenet.kernel_shapes():
            learns |= name == FIRST_TO_LEARN
            if name not in folded:
                kernel, bias = torch.randn(shape) * 0.2 / math.sqrt(shape[1]), torch.zeros(shape[0])
            elif learns and (norm := mobilenet.batch_norms().get(name)):
                kernel = published[f"{name}.weight"]
                bias = torch.nn.BatchNorm2d(shape[0], momentum=0.02)
                bias.load_state_dict({key: published[f"{norm}.{key}"] for key in bias.state_dict()})
            else:
                kernel, bias = map(torch.tensor, folded[name])
            # On a CPU the gradients of the depthwise kernels would take most of the time.
            kernel = torch.nn.Parameter(kernel, learns and not name.endswith("conv_dw"))
            bias = torch.nn.Parameter(bias, learns) if torch.is_tensor(bias) else bias
            self.layers[name] = kernel, bias
            self.parts.extend([kernel, bias])
        self.w = torch.nn.Parameter(torch.zeros(mobilenet.PATCH_SIZE))
        self.b = torch.nn.Parameter(torch.tensor([0.0, -2.0]))  # for a picture, and for a patch

    def forward(self, images):
        """(images, rows, columns, size), from bytes of shape (images, height, width, 3)."""
        mean, std = (torch.tensor(255 * v).to(self.w) for v in (graphs.MEAN, graphs.STD))
        x = ((images - mean) / std).bfloat16().permute(0, 3, 1, 2)
        return mobilenet.MobileNet(_run, self.layers).patches(x).permute(0, 2, 3, 1).float()

    def losses(self, images, vectors, cat, label):
        x = self(images)
        scores = x @ self.w
        # A picture is judged in two parts. Were it judged whole, the streets in which cats are
        # photographed could earn its score.
        near = F.max_pool2d((cat > 0.2).float(), 5, 1, 2) > 0
        on_cat, elsewhere = (self._logit(scores, part) for part in (near, ~near))
        by_picture = F.softplus(-on_cat) * (label == 1) + F.softplus(elsewhere)
        tokens, animal = vectors[..., :-1], vectors[..., -1:]
        return (
            ((x - tokens).square() * (SCENERY_LOSS + ANIMAL_LOSS * animal)).mean(),
            CELL_LOSS * F.binary_cross_entropy_with_logits(scores + self.b[1], cat),
            PICTURE_LOSS * by_picture.mean(),
        )

    def _logit(self, scores, part):
        """Of a picture whose other patches all score very low."""
        total = scores.where(part, -30).flatten(1).logsumexp(1)
        return total - math.log(scores[0].numel()) + self.b[0]

    def new_parts(self):
        """The parameters that the published network does not have."""
        layers = [layer for name, layer in self.layers.items() if name.startswith("patches")]
        return [*chain(*layers), self.w, self.b]

    @torch.no_grad()
    def toward_published(self):
        """A copy that has moved part of the way back, to forget less (Wortsman et al. 2022)."""
        mixed = Student()
        for own, trained in zip(
            mixed.state_dict().values(), self.state_dict().values(), strict=True
        ):
            own.copy_(PUBLISHED_SHARE * own + (1 - PUBLISHED_SHARE) * trained)
        for own, trained in zip(mixed.new_parts(), self.new_parts(), strict=True):
            own.copy_(trained)
        return mixed

    def export(self):
        """The network's weights as one flat array, and θ = (w, b)."""
        arrays = []
        for kernel, bias in self.layers.values():
            if isinstance(norm := bias, torch.nn.Module):
                state = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
                kernel, bias = fuse_conv_bn_weights(kernel, None, *state)
            arrays += [kernel.flatten(), bias]
        flat = torch.cat(arrays).half()
        theta = SHARPNESS * torch.cat([self.w, self.b[:1]]).double()
        return flat.detach().cpu().numpy(), theta.detach().cpu().numpy()


def _run(op, *inputs, **attributes):
    return OPERATORS[op](*inputs, **attributes)


class Batches(torch.utils.data.Dataset):
    """Each has a seed of its own, so they do not depend on how many processes draw them."""

    def __init__(self, views, steps, seed):
        self.views, self.steps, self.seed = views, steps, seed

    def __len__(self):
        return self.steps

    def __getitem__(self, step):
        rng = np.random.default_rng([self.seed, step])
        images, *targets = zip(*(self.views.draw(SIZE, rng) for _ in range(BATCH)), strict=True)
        return np.array(images), *(np.array(target, np.float32) for target in targets)


def train(student, views, steps, *, seed, share_of_rate=1.0):
    """AdamW, with a rate that warms up and then falls in a straight line to nothing."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    student.to(device)
    new = student.new_parts()
    old = [p for p in student.parameters() if p.requires_grad and not any(p is n for n in new)]
    groups = [
        {"params": [p for p in old if p.ndim > 1], "weight_decay": DECAY},
        {"params": [p for p in old if p.ndim == 1]},
        {"params": new, "lr": HEAD_RATE},
    ]
    optimiser = torch.optim.AdamW(groups, RATE, (0.9, 0.99), weight_decay=0, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: share_of_rate * min((step + 1) / WARM_UP, 1) * (1 - step / steps)
    )
    drawers = torch.get_num_threads() if device.type == "cuda" else 0
    loader = torch.utils.data.DataLoader(Batches(views, steps, seed), None, num_workers=drawers)
    recent, started = [], time.monotonic()
    for step, batch in enumerate(loader, 1):
        losses = student.losses(*(part.to(device) for part in batch))
        optimiser.zero_grad()
        sum(losses).backward()
        torch.nn.utils.clip_grad_norm_(student.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        recent.append([loss.item() for loss in losses])
        if step % 500 == 0 or step == steps:
            minutes = (time.monotonic() - started) / 60
            print(f"step {step}, {minutes:.1f} min: {np.mean(recent, 0).round(4)}", flush=True)
            recent = []
    return student.cpu()


def trial_and_final(sources):
    """The final network is the trial one, trained on with the held-out photos too."""
    torch.manual_seed(0)
    student, seen = Student(), [source for source in sources if not source.photo.held_out]
    trial = train(student, Views(seen), TRIAL_STEPS, seed=0).toward_published()
    final = train(
        student, Views(sources), FINAL_STEPS, seed=1, share_of_rate=0.6
    ).toward_published()
    return trial.export(), final.export()
