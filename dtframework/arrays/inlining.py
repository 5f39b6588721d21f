"""Compiling the kernels that only ever run inlined in others.

numba would optimise each on its own and make machine code of it, and then do both again in every caller.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core import codegen, compiler


class InlinedCompiler(compiler.Compiler):  # type: ignore[misc]
    """numba's usual pipeline, into a `_Library`."""

    def compile_extra(self, function: Any) -> Any:
        """As in numba."""
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """LLVM may inline a function that is `available_externally`, but makes no machine code of it."""
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.linkage = Linkage.available_externally
