"""Every unit's faults. Of two that explain the same, the earlier is named first."""

from ascend_sim.datapath.accumulate import faults as accumulate
from ascend_sim.datapath.alu import faults as alu
from ascend_sim.datapath.convert import faults as convert
from ascend_sim.datapath.fixpipe import faults as fixpipe
from ascend_sim.datapath.group import faults as group
from ascend_sim.datapath.scale import faults as scale

UNIT_FAULTS = (*convert.FAULTS, *scale.FAULTS, *fixpipe.FAULTS, *accumulate.FAULTS, *group.FAULTS, *alu.FAULTS)
