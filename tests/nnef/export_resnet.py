"""Writes a pretrained ResNet-18 as ONNX, with some images and what PyTorch makes of them."""

import sys
from pathlib import Path

import numpy as np
import timm
import torch

folder = Path(sys.argv[1])
model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
torch.manual_seed(8)
# Smooth patches at three scales, which the network tells apart better than plain noise.
patches = [torch.randn(1, 3, side, side) for side in (4, 14, 56)]
images = torch.cat([torch.nn.functional.interpolate(x, 224, mode="bicubic") for x in patches])
np.save(folder / "images.npy", images.numpy())
np.save(folder / "logits.npy", model(images).detach().numpy())
for name, axes in (("fixed", None), ("open", {"image": {0: "N"}, "logits": {0: "N"}})):
    torch.onnx.export(
        model,
        images[:1],
        folder / f"{name}.onnx",
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes=axes,
        opset_version=13,
        dynamo=False,
    )
