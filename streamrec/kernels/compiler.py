"""How numba compiles the kernels: each is translated once, and each entry is optimised once.

Left to itself, numba optimises every function and makes machine code of it, and then does both
again for each of its callers. Here a kernel is only translated to LLVM's intermediate form. An
entry links all the kernels that it reaches, and the whole is optimised in one pass.

This module, `views.py` and `lanes.py` hold all that depends on numba's lower levels, which is
why pyproject.toml caps numba at the newest release that was tested.
"""

import functools
import gc
import pickle
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import cgutils, compiler, serialize, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.cpu import FastMathOptions
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.typing.templates import AbstractTemplate, ConcreteTemplate, infer_global
from numba.extending import lower_builtin

FastMath = set[str] | bool  # LLVM's fast-math flags, or True for all of them

# These passes serve closures, `with` blocks and whole-array expressions, which no kernel has.
_NEEDLESS = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
)


def register(function: Callable[..., Any], fastmath: FastMath) -> None:
    """Let compiled code call `function`."""

    @functools.cache
    def translated(*argument_types: Any) -> Any:
        flags: Any = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt = False  # compiled code allocates nothing, so it needs no reference counts
        flags.error_model, flags.fastmath = "numpy", FastMathOptions(fastmath)
        contexts = cpu_target.typing_context, cpu_target.target_context
        return compiler.compile_extra(
            *contexts, function, argument_types, None, flags, {}, pipeline_class=_KernelCompiler
        )

    class Typing(AbstractTemplate):
        key = function

        def generic(self, argument_types: Any, _keywords: Any) -> Any:
            return translated(*argument_types).signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def _call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = translated(*signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)


def register_linked(entry: Any, name: str, examples: Sequence[Any]) -> None:
    """Let compiled code call an entry that returns an int, and is compiled apart from its callers.

    Call `link` with it before any of them is loaded.
    """
    declared = types.int64(*map(numba.typeof, examples))
    llvm.add_symbol(f"streamrec_{name}", 1)  # a caller can be compiled while this is unknown

    class Typing(ConcreteTemplate):
        key, cases = entry, (declared,)

    infer_global(entry, types.Function(Typing))

    @lower_builtin(entry, *declared.args)
    def _call(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        convention, kinds = context.call_conv, (declared.return_type, declared.args)
        kind = convention.get_function_type(*kinds)
        callee = cgutils.get_or_insert_function(builder.module, kind, f"streamrec_{name}")
        status, result = convention.call_function(builder, callee, *kinds, arguments)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return result


def link(name: str, dispatcher: Any) -> None:
    """Make the entries that are loaded from now on call this one's code."""
    (loaded,) = dispatcher.overloads.values()
    address = loaded.library.get_pointer_to_function(loaded.fndesc.mangled_name)
    llvm.add_symbol(f"streamrec_{name}", address)


def compile_entry(
    function: Callable[..., Any], examples: Sequence[Any], options: Mapping[str, Any]
) -> bytes:
    """Return the machine code of `function`, for arguments with the types of `examples`."""
    dispatcher, signature = _dispatcher(function, options), tuple(map(numba.typeof, examples))
    collecting = gc.isenabled()
    gc.disable()  # compiling makes so many objects that collecting takes a tenth of its time
    try:
        dispatcher.compile(signature)
    finally:
        if collecting:
            gc.enable()
    return bytes(serialize.dumps(dispatcher.overloads[signature]._reduce()))


def load_entry(function: Callable[..., Any], code: bytes, options: Mapping[str, Any]) -> Any:
    """Return a numba dispatcher that runs what `compile_entry` returned, in whichever process."""
    with global_compiler_lock:
        dispatcher, context = _dispatcher(function, options), cpu_target.target_context
        dispatcher.add_overload(compiler.CompileResult._rebuild(context, *pickle.loads(code)))
    return dispatcher


@functools.cache
def processor() -> str:
    """Return a short name for the kind of processor that code is compiled for."""
    return f"{zlib.crc32(repr(cpu_target.target_context.codegen().magic_tuple()).encode()):08x}"


def _dispatcher(function: Callable[..., Any], options: Mapping[str, Any]) -> Any:
    common = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
    return CPUDispatcher(
        function, targetoptions=common | dict(options), pipeline_class=_EntryCompiler
    )


class _KernelCode(JITCodeLibrary):
    """One function in LLVM's form, and the kernels that it calls. It never becomes machine code."""

    def add_ir_module(self, module: Any) -> None:
        _tag_types(module)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


class _EntryCode(_KernelCode):
    """An entry, which becomes machine code together with all the kernels that it reaches."""

    def finalize(self) -> None:
        module, linked = self._final_module, list(dict.fromkeys(self._linking_libraries))
        public = {function.name for function in module.functions if not function.is_declaration}
        for library in linked:  # which grows meanwhile
            linked += [c for c in dict.fromkeys(library._linking_libraries) if c not in linked]
        for library in linked:
            module.link_in(library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if not (function.is_declaration or function.name in public):
                function.linkage = llvm.Linkage.internal
        # The kernels' loops are short, so copies of their bodies only slow them down. Loops of a
        # fixed length are still unrolled. LLVM has this option for the whole process only.
        llvm.set_option("streamrec", "-unroll-runtime=false")
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_interleaving = False
        builder = llvm.create_pass_builder(_tuned_machine(self._codegen), options)
        builder.getModulePassManager().run(module, builder)
        self._finalize_final_module()


def _tag_types(module: Any) -> None:
    """Tell LLVM that storing a number changes none of another type, as C does.

    Otherwise it reads every length and index again after each store, and vectorises little.
    """
    root, tags = module.add_metadata(["streamrec"]), {}
    for kind in (ir.FloatType(), ir.DoubleType(), ir.IntType(32), ir.IntType(64)):
        node = module.add_metadata([str(kind), root])
        tags[kind] = module.add_metadata([node, node, ir.IntType(64)(0)])
    for block in (block for function in module.functions for block in function.blocks):
        for step in block.instructions:
            if step.opname in ("load", "store"):
                kind = step.type if step.opname == "load" else step.operands[0].type
                if tag := tags.get(kind.element if isinstance(kind, ir.VectorType) else kind):
                    step.set_metadata("tbaa", tag)


def _tuned_machine(codegen: Any) -> Any:
    """Return numba's target, told that x86's gathers and scatters are slower than plain loops."""
    triple, name, features = codegen.magic_tuple()
    if triple.startswith("x86"):
        features = ",".join(filter(None, [features, "+prefer-no-gather", "+prefer-no-scatter"]))
    return llvm.Target.from_triple(triple).create_target_machine(name, features)


class _CachingTypingContext:
    """numba's typing context with a memory, since it is asked about the same calls many times."""

    def __getattr__(self, name: str) -> Any:
        return getattr(cpu_target.typing_context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        return _signature(function, tuple(arguments), tuple(dict(keywords).items()))


@functools.cache
def _signature(function: Any, arguments: Any, keywords: Any) -> Any:
    return cpu_target.typing_context.resolve_function_type(function, arguments, dict(keywords))


class _KernelCompiler(compiler.CompilerBase):
    code: type[_KernelCode] = _KernelCode

    def define_pipelines(self) -> list[Any]:
        self.state.typingctx = _CachingTypingContext()
        self.state.library = self.code(self.state.targetctx.codegen(), self.state.func_id.func_name)
        self.state.library.enable_object_caching()
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [step for step in pipeline.passes if step[0] not in _NEEDLESS]
        pipeline.finalize()
        return [pipeline]


class _EntryCompiler(_KernelCompiler):
    code = _EntryCode
