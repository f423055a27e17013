"""The yardstick: `python recode.py SOURCES OUTPUT` decodes each JPEG, and writes it again with the same tables."""

import sys
from pathlib import Path

from PIL import Image, JpegImagePlugin

if __name__ == "__main__":
    sources, output = map(Path, sys.argv[1:])
    output.mkdir()
    for source in sorted(sources.iterdir()):
        with Image.open(source) as image:
            assert isinstance(image, JpegImagePlugin.JpegImageFile)
            subsampling = JpegImagePlugin.get_sampling(image)
            image.save(output / source.name, "JPEG", qtables=image.quantization, subsampling=subsampling)
