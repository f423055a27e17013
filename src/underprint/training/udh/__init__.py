"""Universal deep hiding (Zhang et al., NeurIPS 2020): the paper's networks, and the keyed ones that ship."""
