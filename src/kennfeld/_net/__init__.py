"""Multilayer perceptrons: one forward pass, one backward pass, and four ways to train."""

from kennfeld._net.activation import Activation
from kennfeld._net.network import Network, NetworkState, Stack
from kennfeld._net.training import Training

__all__ = ["Activation", "Network", "NetworkState", "Stack", "Training"]
