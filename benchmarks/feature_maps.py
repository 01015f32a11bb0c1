"""Scene-15 from ResNet-18's last feature maps, with half of the pictures for training.

The maps need `torch` and `transformers`, and the weights from the Hugging Face hub. They are kept
in the file that `--maps` names, so that a later run needs neither.
"""

from pathlib import Path

import numpy as np
from common import parser, pictures
from PIL import Image
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from threadpoolctl import threadpool_limits

from fisherkernel import FisherClassifier

MEAN, DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def network_outputs(name, paths, side):
    """A network's last hidden state, for pictures resized to a square."""
    import torch
    from transformers import AutoModel

    network, outputs = AutoModel.from_pretrained(name).eval(), []
    for first in range(0, len(paths), 10):
        batch = [Image.open(p).convert("RGB").resize((side, side)) for p in paths[first:][:10]]
        pixels = torch.tensor((np.array(batch) / 255 - MEAN) / DEVIATION, dtype=torch.float32)
        with torch.no_grad():
            outputs.append(network(pixels.permute(0, 3, 1, 2)).last_hidden_state)
    return torch.cat(outputs).numpy()


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--maps", type=Path, required=True, help="a .npy file")
    options = arguments.parse_args()
    threadpool_limits(1)
    paths, labels = pictures(options.data, "scene15")
    if not options.maps.exists():
        np.save(
            options.maps, np.moveaxis(network_outputs("microsoft/resnet-18", paths, 224), 1, -1)
        )
    maps = np.load(options.maps)
    pooling = make_pipeline(Normalizer(), RidgeClassifierCV(np.logspace(-3, 3, 19)))
    methods = {
        "Fisher vectors of the maps": (FisherClassifier(random_state=0, kind="descriptors"), maps),
        "their mean, with ridge": (pooling, maps.mean(axis=(1, 2))),
    }
    for name, (classifier, items) in methods.items():
        accuracy = classifier.fit(items[::2], labels[::2]).score(items[1::2], labels[1::2])
        print(f"{name:28}{accuracy:.3f}", flush=True)
