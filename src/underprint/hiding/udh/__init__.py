"""The UDH methods, run by ONNX Runtime from model files that `underprint train udh` writes."""
