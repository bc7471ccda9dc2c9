from lastgood.config.settings import KIND_OF_KEY, Job
from lastgood.jobs import kinds


def test_each_kind_that_a_configuration_can_select_has_its_row():
    assert {kind.name for kind in kinds.KINDS} == set(KIND_OF_KEY.values())


def test_a_report_needs_a_model_only_to_ask_or_to_summarise():
    written = Job(sql="SELECT 1")
    asked = Job(ask="How many?", summary="Be brief.", summary_llm="small")
    assert kinds.of(written).models(written) == []
    assert kinds.of(asked).models(asked) == ["default", "small"]
