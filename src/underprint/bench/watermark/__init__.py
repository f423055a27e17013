"""`underprint bench watermark`: the instant key's robustness, quality, speed, calibration and security."""
