"""Make pickles refer to the package, and not to the private module that defines an object."""


def set_public_module[T](definition: T) -> T:
    """Set ``__module__`` of a class or function that ``matpca.__getattr__`` can resolve."""
    definition.__module__ = "matpca"
    return definition
