from tests.support.scanning import found, scan

__all__ = ["found", "scan"]
