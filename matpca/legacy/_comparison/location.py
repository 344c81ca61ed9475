"""Locate the first statement that differs on both sides. This never causes a pass."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from matpca._calling.arrays import Array
from matpca.legacy._comparison.causes import Cause, DiagnosisContext, find_cause
from matpca.legacy._comparison.correspondence import Correspondence, Similarity, is_distinctive
from matpca.legacy._comparison.dataflow import Category, Dataflow, Value, iterate_ancestors
from matpca.legacy._comparison.names import get_pairing_key
from matpca.legacy._comparison.ranking import Pairing, find_first_pairing
from matpca.legacy._comparison.rounding import ProvenanceTable
from matpca.legacy._comparison.suspects import collect_suspects
from matpca.legacy._tracing.leaves import is_text_array
from matpca.legacy._tracing.trace import Site
from matpca.legacy._values import is_numeric_array

# Below this likeness, two statements are not reported as counterparts.
_MIN_LIKENESS = -3.0
_MAX_CONTEXT_ARRAYS = 10


class Divergence(NamedTuple):
    """A value of the script, its counterpart in the port, and the arrays that differ."""

    script_value: Value
    port_value: Value
    expected: Array
    actual: Array
    cause: Cause | None = None


class Locator:
    def __init__(
        self,
        script: Dataflow,
        port: Dataflow,
        correspondence: Correspondence,
        provenance: ProvenanceTable,
    ) -> None:
        self._script, self._port = script, port
        self._correspondence, self._provenance = correspondence, provenance

    def locate_divergence(
        self, failing_values: Sequence[Value], port_outputs: Sequence[Value]
    ) -> Divergence | None:
        """Return the likeliest first difference among the ancestors of both sides' failures."""
        if not self._port.trace.sources:
            return self._locate_by_name(failing_values)
        pairing = self._find_pairing(failing_values, port_outputs)
        if pairing is None or pairing.likeness < _MIN_LIKENESS:
            return None
        return self._find_omitted_update(*pairing.values) or self.diagnose(
            *pairing.values, *pairing.arrays
        )

    def _find_omitted_update(self, value: Value, port_value: Value) -> Divergence | None:
        """Find an update of an input of `value` that the port lacks, reading the earlier value."""
        correspondence = self._correspondence
        if len(port_value.site.reads) > len(value.site.reads):  # It may do both steps at once.
            return None
        keys = correspondence.get_keys(value.inputs)
        for updated in value.inputs:
            if correspondence.is_paired(updated) or updated.is_loop_exit or updated.site.loop:
                continue
            earlier = [other for other in updated.inputs if other.name == updated.name]
            earlier_keys = correspondence.get_keys(earlier) - keys
            for other in port_value.inputs:
                if is_distinctive(other.data) and earlier_keys & correspondence.get_keys([other]):
                    return self.diagnose(updated, other.origin, updated.data, other.data)
        return None

    def _find_pairing(
        self, failing_values: Sequence[Value], port_outputs: Sequence[Value]
    ) -> Pairing | None:
        correspondence = self._correspondence
        script_suspects = collect_suspects(
            self._script.trace,
            correspondence.script_values,
            failing_values,
            correspondence,
            lambda value: value in self._equal_indistinct or self._is_uninformative(value),
        )
        port_suspects = collect_suspects(
            self._port.trace,
            correspondence.port_values,
            port_outputs,
            correspondence,
            lambda value: value in self._equal_indistinct,
        )
        return find_first_pairing(script_suspects, port_suspects, correspondence)

    def _locate_by_name(self, failing_values: Sequence[Value]) -> Divergence | None:
        """Without the port's statements, return the earliest unpaired value of a shared name."""
        is_paired = self._correspondence.is_identical
        port_values = {get_pairing_key(name): value for name, value in self._port.finals}
        ancestors = {*failing_values, *iterate_ancestors(failing_values, is_paired)}
        for name, value in sorted(self._script.finals, key=lambda item: item[1].order):
            other = port_values.get(get_pairing_key(name))
            is_suspect = value in ancestors and not is_paired(value) and is_distinctive(value.data)
            if other is not None and is_suspect and not is_paired(other):
                return self.diagnose(value, other, value.data, other.data)
        return None

    def locate_convention(self, value: Value) -> Divergence | None:
        """Return the earliest value, from the choice of the signs on, that has other signs."""
        source = self._provenance.get_provenance(value).sign_source
        ancestors = iterate_ancestors([value], lambda other: other is source)
        for other in sorted((value, *ancestors), key=lambda other: other.order):
            partners = self._correspondence.partners.get(other, {})
            has_source = self._provenance.get_provenance(other).sign_source is source
            if partners and has_source and Similarity.SAME not in partners.values():
                partner = max(partners, key=lambda p: (partners[p], p.origin.order)).origin
                divergence = self.diagnose(other.origin, partner, other.data, partner.data)
                if divergence.cause and divergence.cause.name == "constant-factor":  # It is -1.
                    return divergence._replace(cause=Cause("signs", divergence.cause.reason))
                return divergence
        return None

    def diagnose(self, value: Value, other: Value, expected: Array, actual: Array) -> Divergence:
        """Return the two values with the likely cause of their difference."""
        if not (is_numeric_array(expected) and is_numeric_array(actual)):
            return Divergence(value, other, expected, actual)
        origin, site = value.origin, value.origin.site
        arrays = [v for v in self._script.values if is_numeric_array(v.data)]
        inputs = [v for v in origin.inputs if is_numeric_array(v.data)]
        siblings = [v for v in arrays if v.site is site and v.variable != origin.variable]
        earlier_values = [
            (v.site.line, v.data)
            for v in arrays[: origin.order]
            if (v.name, v.site.scope, v.site.loop) == (origin.name, site.scope, 0)
            and v.order < origin.order
            and v.site is not site
        ]
        context = DiagnosisContext(
            _to_float(actual),
            _to_float(expected),
            [(v.name, _to_float(v.data)) for v in inputs[:_MAX_CONTEXT_ARRAYS]],
            [(v.name, v.data) for v in siblings[:_MAX_CONTEXT_ARRAYS] if len(site.targets) > 1],
            sorted({length for v in arrays for length in v.data.shape}),
            earlier_values[-_MAX_CONTEXT_ARRAYS:],
            origin.expression.functions,
            [float(text) for text in re.findall(r"(?<![\w.])\d+\.?\d*", site.expression)],
        )
        return Divergence(value, other, expected, actual, find_cause(context))

    def _is_uninformative(self, value: Value) -> bool:
        is_file_name = is_text_array(value.data) and value.category < Category.COMPUTED
        is_noise = self._provenance.get_provenance(value).noise_level
        return bool(is_noise) or is_file_name or value.category is Category.INCIDENTAL

    @functools.cached_property
    def _equal_indistinct(self) -> set[Value]:
        """The small integers and constant arrays of either side that the other side has too."""
        correspondence = self._correspondence
        port_values_by_key: dict[Any, dict[Site, Value]] = defaultdict(dict)
        for value in correspondence.port_values:
            if value.copied_from is None and not is_distinctive(value.data):
                port_values_by_key[_make_value_key(value.data)].setdefault(value.site, value)
        equal = set()
        for value in correspondence.script_values:
            if value.copied_from is not None or is_distinctive(value.data):
                continue
            is_plain = value.category < Category.COMPUTED
            offsets = (0, 1) if is_plain or value.is_index else (0,)
            for key in {_make_value_key(value.data, offset) for offset in offsets}:
                for other in port_values_by_key.get(key, {}).values():
                    is_free = is_plain and not any(map(correspondence.is_paired, other.inputs[1:]))
                    if is_free or correspondence.have_paired_inputs(value, other):
                        equal |= {value, other}
        return equal


def _make_value_key(data: Array, offset: int = 0) -> Any:
    """Return a key for an array that is empty, constant or has at most two elements."""
    elements = data.ravel()[:2].tolist()
    return data.size, *(
        element if is_text_array(data) else element - offset for element in elements
    )


def _to_float(array: Array) -> Array:
    return array.astype(np.result_type(array, np.float32), copy=False)
