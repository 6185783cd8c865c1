"""Every unit's faults. Of two that explain the same, the earlier is named first."""

from ascend_sim.datapath import special_codes
from ascend_sim.datapath.accumulate import faults as accumulate
from ascend_sim.datapath.alu import faults as alu
from ascend_sim.datapath.convert import faults as convert
from ascend_sim.datapath.fixpipe import faults as fixpipe
from ascend_sim.datapath.group import faults as group
from ascend_sim.datapath.scale import faults as scale

UNIT_FAULTS = tuple(
    fault for unit in (convert, scale, fixpipe, accumulate, group, alu, special_codes) for fault in unit.FAULTS
)
