"""Downloads and builds what every kernel's guest needs, so that the first guest need not wait."""

from . import kernels, programs

for kernel in kernels.KERNELS.values():
    kernels.fetch(kernel)
    programs.root(kernel.architecture)
    programs.built(kernel.architecture, static=True)
