"""Figures and HTML. Each is built once, and serves notebooks, reports and the app alike."""

from kennfeld._report.advice import advice_html, write_advice, write_tradeoff
from kennfeld._report.model import model_html, write_report
from kennfeld._report.plotting import plot

__all__ = ["advice_html", "model_html", "plot", "write_advice", "write_report", "write_tradeoff"]
