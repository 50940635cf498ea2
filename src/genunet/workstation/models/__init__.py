"""The workstation's tables."""

from genunet.workstation.models.access import *
from genunet.workstation.models.followup import *
from genunet.workstation.models.masks import *
from genunet.workstation.models.patients import *
from genunet.workstation.models.reports import *
from genunet.workstation.models.studies import *
