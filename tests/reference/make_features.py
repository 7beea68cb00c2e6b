"""Record what the publishers' own code gives for the tensors in `inputs`.

Run it in a throwaway environment with torch, timm and transformers. The tests need none of them.
"""

from pathlib import Path

import numpy as np


def inputs():
    """Three 224×224 RGB images: waves, tiles and noise. Integers only, so they never drift."""
    row, column, channel = np.indices((224, 224, 3))
    waves = np.abs((row * (channel + 2) + column * column // 60) % 510 - 255)
    tiles = (row // 28 * 67 + column // 16 * 41 * (channel + 1)) % 256
    noise = (row * 7919 + column * 104729 + channel * 1299709) ** 2 % 65521 % 256
    return np.array([waves, tiles, noise], np.uint8)


def main():
    import timm
    import torch
    from transformers import AutoModel

    mobilenet = timm.create_model(
        "hf-hub:timm/mobilenetv3_large_100.ra_in1k@96f46a1c52932f27492dff66c72378eb99b443a7",
        pretrained=True,
    ).eval()
    dinov2 = AutoModel.from_pretrained(
        "facebook/dinov2-small", revision="ed25f3a31f01632728cabb09d1542f84ab7b0056"
    ).eval()
    mean, std = (torch.tensor(mobilenet.pretrained_cfg[key]) for key in ("mean", "std"))
    x = ((torch.tensor(inputs()) / 255 - mean) / std).permute(0, 3, 1, 2)
    with torch.inference_mode():
        np.savez_compressed(
            Path(__file__).with_name("features.npz"),
            mobilenet=mobilenet.forward_head(mobilenet.forward_features(x), pre_logits=True),
            dinov2=dinov2(pixel_values=x).last_hidden_state[:, 0],
        )


if __name__ == "__main__":
    main()
