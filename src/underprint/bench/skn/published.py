"""The figures of the paper's supplement. Pairs are shares of p-values below 0.05 and below 0.01."""

TABLE_6 = {  # variances, covariances and means, each as mean and deviation
    "Paper": ((0.9984, 0.0200), (-0.0002, 0.0017), (-0.0019, 0.0186)),
    "Paper, no variance loss": ((1.4181, 0.2687), (0.0022, 0.1103), (-0.0015, 0.0471)),
}
TABLE_7 = {  # normality, zero mean, identity covariance
    "Paper": (0.9688, 1.0, 0.67),
    "Paper, no variance loss": (0.7188, 1.0, 0.27),
    "Paper, DNN0B": (0.1016, 0.84, 0.0),
    "Paper, SSLWM": (0.0371, 0.0, 0.0),
}
TABLE_8 = {  # mean, deviation and the pair, for length, angle and combined
    "naive": ((0.0139, 0.0277, 0.9468, 0.6778), (0.0305, 0.0953, 0.8724, 0.7634), (0.0020, 0.0119, 0.9918, 0.9660)),
    "orthogonal": (
        (0.0074, 0.0184, 0.9788, 0.8454),
        (0.0284, 0.0709, 0.8536, 0.7034),
        (0.0024, 0.0172, 0.9914, 0.9632),
    ),
    "aligned": ((0.0124, 0.0291, 0.9568, 0.7308), (0.0109, 0.0376, 0.9358, 0.8514), (0.0011, 0.0091, 0.9948, 0.9828)),
}
TABLE_9 = ((0.995, 0.983), (0.983, 0.952), (0.986, 0.964))
TABLE_10 = {"Paper, ImageNet": (0.991, 0.970), "Paper, InstructPix2Pix": (0.994, 0.996)}
TABLE_11 = {  # seconds to mark and to detect, on an RTX 3090
    "Paper, ResNet-18": (0.67, 0.005),
    "Paper, DNN0B": (1.18, 0.013),
    "Paper, SSLWM": (7.13, 0.013),
}
TABLE_12 = {  # the pair for length, angle and combined
    20: ((0.0, 0.0), (0.988, 0.970), (0.970, 0.942)),
    63: ((0.957, 0.730), (0.936, 0.851), (0.995, 0.983)),
    100: ((0.997, 0.987), (0.496, 0.229), (0.999, 0.987)),
}


def pair(shares: tuple[float, ...]) -> str:
    return " / ".join(f"{share:.1%}" for share in shares)
