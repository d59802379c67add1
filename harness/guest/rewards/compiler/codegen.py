"""One LLVM function under construction, and its machine code."""

import ctypes
import functools
import sys
from collections.abc import Collection, Sequence

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from harness.guest.rewards.compiler.values import BOOLS, INTEGERS, IR, Known, Mismatch, Number, Value

BIT, BYTE, WORD, LONG, DOUBLE = ir.IntType(1), ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.DoubleType()

_NAME = "replay"
STATE = "state.item"  # the alias class of the cells that hold global state


def ir_type(kind: type) -> IR:
    return BIT if kind in BOOLS else LONG if kind in INTEGERS else DOUBLE


class IRFunction:
    """The function takes arrays, by the names in `arrays`, and then the table of `constants`.

    With `tabled`, the reward's numbers are read from that table, so that new values need no new machine code.
    Python may write to the arrays named in `shared` while the function runs.
    """

    def __init__(self, arrays: dict[str, IR], tabled: bool, shared: Collection[str]) -> None:
        self.module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [element.as_pointer() for element in (*arrays.values(), DOUBLE)])
        self.function = ir.Function(self.module, signature, _NAME)
        for name, argument in zip((*arrays, "constants"), self.function.args, strict=True):
            if name not in shared:
                argument.add_attribute("noalias")
        self.arrays = dict(zip(arrays, self.function.args, strict=False))
        self.constants: list[float] = []
        self._tabled = tabled
        self.may_round_otherwise = False  # than it would if the parameters were folded
        self._alias_classes: dict[str, IR] = {}
        self.entry = ir.IRBuilder(self.function.append_basic_block())
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self.entry.position_before(self.entry.branch(self.builder.block))

    def block(self) -> IR:
        return self.function.append_basic_block()

    def ir_of(self, number: Value) -> IR:
        if isinstance(number, Number):
            return number.ir
        assert isinstance(number, Known)
        held = ir_type(number.kind)
        if held is DOUBLE and isinstance(number.value, int) and abs(number.value) > sys.float_info.max:
            raise Mismatch("uses an integer too large for a float")
        if held is BIT or not self._tabled:
            return held(float(number.value) if held is DOUBLE else int(number.value))
        self.constants.append(float(number.value))
        loaded = self.entry.load(self.entry.gep(self.function.args[-1], [LONG(len(self.constants) - 1)]))
        return loaded if held is DOUBLE else self.entry.fptosi(loaded, LONG)

    def intrinsic(self, name: str, *arguments: IR) -> IR:
        """An operation on floats whose result IEEE 754 fixes."""
        link(name, name)  # LLVM calls it on a processor that has no such instruction, and aborts if it finds none
        return self.call(f"llvm.{name}.f64", *arguments)

    def call(self, name: str, *arguments: IR) -> IR:
        """A pure function of floats."""
        if name not in self.module.globals:
            function = ir.Function(self.module, ir.FunctionType(DOUBLE, [DOUBLE] * len(arguments)), name)
            function.attributes.add("readnone")
            function.attributes.add("nounwind")
        return self.builder.call(self.module.globals[name], arguments)

    def look_up(self, table: Sequence[float], index: IR) -> IR:
        array = self.new_array(DOUBLE, len(table))
        array.initializer, array.global_constant = array.value_type(list(table)), True
        return self.builder.load(self.builder.gep(array, [LONG(0), index]))

    def alias_class(self, name: str) -> IR:
        """A tag for loads and stores that can overlap only those with the same tag."""
        if name not in self._alias_classes:
            kind = self.module.add_metadata([name, self.module.add_metadata(["heap"]), LONG(0)])
            self._alias_classes[name] = self.module.add_metadata([kind, kind, LONG(0)])
        return self._alias_classes[name]

    def note_rounding(self, *operands: Value) -> None:
        """For an operation whose last bit may differ from Python's, which would have folded it on constants."""
        self.may_round_otherwise |= not any(self.varies(each.ir) for each in operands if isinstance(each, Number))

    def varies(self, value: IR, depth: int = 12) -> bool | None:
        """True if it comes from the game on every path, False if from constants and state alone, else None."""
        if not isinstance(value, ir.Instruction):
            return False
        if isinstance(value, ir.LoadInstr):
            return value.parent is not self.entry.block and value.metadata.get("tbaa") is not self.alias_class(STATE)
        is_choice = isinstance(value, ir.PhiInstr | ir.SelectInstr)
        inputs = [each for each, _ in value.incomings] if isinstance(value, ir.PhiInstr) else value.operands
        found = {self.varies(each, depth - 1 - is_choice) for each in inputs} if depth > 0 else set()
        if is_choice:
            return found.pop() if len(found) == 1 else None
        return True if True in found else False if found == {False} else None

    def new_array(self, element: IR, length: int) -> IR:
        """Not on the stack, where on Windows a large frame needs a helper of the C compiler's."""
        array = ir.GlobalVariable(self.module, ir.ArrayType(element, length), self.module.get_unique_name("array"))
        array.initializer, array.linkage = array.value_type(None), "private"
        return array


@functools.cache
def link(name: str, symbol: str) -> int:
    """Lets compiled code call the C library's function `name` as `symbol`. Returns its address."""
    library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    address = ctypes.cast(library[name], ctypes.c_void_p).value
    assert address
    llvm.add_symbol(symbol, address)
    return address


class MachineCode:
    def __init__(self, text: str) -> None:
        llvm.check_jit_execution()  # where the system forbids it, running the code would crash the process
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), opt=2, jit=True
        )
        module = llvm.parse_assembly(text)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
        passes = llvm.create_pass_builder(machine, tuning)
        passes.getModulePassManager().run(module, passes)
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        self._address = self._engine.get_function_address(_NAME)

    def __call__(self, *arrays: NDArray[np.generic]) -> None:
        function = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(arrays))(self._address)
        function(*(array.ctypes.data for array in arrays))
