"""Does with the shipped dashboard's queries what Grafana would."""

import json
import re
from string import Template

from harness import SOURCE

DASHBOARD = json.loads((SOURCE / "conf/grafana/pmusys.json").read_text())
LABEL_VALUES = re.compile(r"label_values\((.*), (\w+)\)")


def variable_queries(**chosen):
    """For each variable, the series and the label from which it takes its values."""
    return {each["name"]: LABEL_VALUES.fullmatch(Template(each["query"]).substitute(chosen)).groups()
            for each in DASHBOARD["templating"]["list"] if each["type"] == "query"}


def panel_queries(**chosen):
    """For each panel's title, its query and its legend."""
    def fill(text):
        return Template(text).substitute(chosen, __rate_interval="5m")

    return {fill(panel["title"]): (fill(target["expr"]), target["legendFormat"])
            for panel in DASHBOARD["panels"] for target in panel["targets"]}


def legend(form, labels):
    return re.sub(r"{{(\w+)}}", lambda found: labels[found[1]], form)
