"""Every rule, with the errors that set it off, in the order in which they are tried."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from lastgood.sql.fault import (
    ARGUMENT_COUNT,
    BARE_UNION,
    FORBIDDEN,
    ILLEGAL_AGGREGATION,
    MISREAD,
    NOT_AN_AGGREGATE,
    SYNTAX,
    UNKNOWN_DATABASE,
    UNKNOWN_FUNCTION,
    UNKNOWN_NAME,
    UNKNOWN_TABLE,
    WRONG_TYPE,
)
from lastgood.sql.rules import (
    aggregates,
    arguments,
    clauses,
    dates,
    documents,
    functions,
    grouping,
    joins,
    layout,
    meaning,
    names,
    syntax,
    totals,
    wrapping,
)
from lastgood.sql.rules.draft import Draft, Fix

Mend = Callable[[Draft], Iterator[Fix]]

# Foreign SQL fails in many ways: 36 is a bad argument, 38 a bad date, 50 an unknown type, 130 a bad array.
_FOREIGN = {
    SYNTAX,
    UNKNOWN_FUNCTION,
    ARGUMENT_COUNT,
    ILLEGAL_AGGREGATION,
    1,
    36,
    38,
    44,
    50,
    130,
    134,
    *WRONG_TYPE,
}


@dataclass(frozen=True)
class Rule:
    mend: Mend
    codes: Collection[int]
    assumes: bool = False  # about what the writer meant


# What ClickHouse runs, with a result that nobody can have meant. These hold for a person's query too.
MISREADINGS = tuple(
    Rule(mend, {MISREAD})
    for mend in (functions.date_modifiers, dates.interval_as_seconds, documents.path_as_key)
)

RULES = (
    *MISREADINGS,
    Rule(wrapping.unwrap, {SYNTAX, FORBIDDEN, UNKNOWN_FUNCTION, UNKNOWN_TABLE, UNKNOWN_DATABASE}),
    Rule(wrapping.drop_format, {SYNTAX}),
    Rule(names.database_prefix, {UNKNOWN_DATABASE, UNKNOWN_TABLE}),
    Rule(names.dashed_prefix, {UNKNOWN_TABLE}),
    Rule(names.table_case, {UNKNOWN_TABLE}),
    Rule(names.column_case, {UNKNOWN_NAME}),
    Rule(names.map_key, {UNKNOWN_NAME}),
    Rule(layout.bare_union, {BARE_UNION}),
    Rule(layout.stray_comma, {SYNTAX}),
    Rule(layout.repeated_with, {SYNTAX}),
    Rule(layout.quoted_alias, {SYNTAX}),
    Rule(layout.clause_order, {SYNTAX}),
    Rule(layout.order_of_a_union, {SYNTAX, UNKNOWN_NAME}),
    Rule(layout.needless_final, {181}),
    Rule(syntax.keyword, {SYNTAX}),
    Rule(syntax.array_operator, {SYNTAX}),
    Rule(aggregates.percentile, _FOREIGN),
    Rule(aggregates.ordered_aggregate, _FOREIGN),
    Rule(syntax.pattern_operator, {SYNTAX}),
    Rule(syntax.equals_any, _FOREIGN | {NOT_AN_AGGREGATE}),
    Rule(syntax.interval_cast, _FOREIGN),
    Rule(syntax.year_month, _FOREIGN),
    Rule(syntax.bare_interval, _FOREIGN),
    Rule(syntax.double_ampersand, {SYNTAX}),
    Rule(syntax.unnest_join, {SYNTAX}),
    Rule(documents.json_function, _FOREIGN),
    Rule(documents.missing_type, _FOREIGN),
    Rule(documents.json_arrow, _FOREIGN),
    Rule(dates.days_between, _FOREIGN),
    Rule(dates.date_difference, _FOREIGN),
    Rule(dates.seconds_between, _FOREIGN),
    Rule(dates.days_of_a_span, WRONG_TYPE),
    Rule(dates.trimmed_name, _FOREIGN),
    Rule(dates.text_of_a_date, WRONG_TYPE),
    Rule(dates.midnight, WRONG_TYPE),
    Rule(dates.zulu_time, WRONG_TYPE),
    Rule(functions.foreign_function, _FOREIGN),
    Rule(arguments.parameters_as_arguments, _FOREIGN),
    Rule(arguments.parameters_swapped, _FOREIGN | {UNKNOWN_NAME}),
    Rule(arguments.interpolated_decimal, WRONG_TYPE),
    Rule(arguments.arguments_swapped, _FOREIGN),
    Rule(names.function_case, {UNKNOWN_FUNCTION}),
    Rule(meaning.false_friend, _FOREIGN),
    Rule(meaning.narrow_cast, WRONG_TYPE),
    Rule(clauses.alias_inside_aggregate, {ILLEGAL_AGGREGATION}),
    Rule(clauses.aggregate_in_where, {ILLEGAL_AGGREGATION}),
    Rule(clauses.window_in_where, {ILLEGAL_AGGREGATION}),
    Rule(clauses.alias_of_a_conversion, WRONG_TYPE),
    Rule(names.table_spelling, {UNKNOWN_TABLE}, assumes=True),
    Rule(names.double_quoted_text, {UNKNOWN_NAME}, assumes=True),
    Rule(names.column_spelling, {UNKNOWN_NAME}, assumes=True),
    Rule(names.wrong_qualifier, {UNKNOWN_NAME}, assumes=True),
    Rule(names.function_spelling, {UNKNOWN_FUNCTION}, assumes=True),
    Rule(dates.unit_last, _FOREIGN | {UNKNOWN_NAME}, assumes=True),
    Rule(arguments.level_in_percent, {12}, assumes=True),
    Rule(syntax.power, {SYNTAX}, assumes=True),
    Rule(clauses.alias_in_where, {ILLEGAL_AGGREGATION}, assumes=True),
    Rule(grouping.aggregate_as_key, {ILLEGAL_AGGREGATION}, assumes=True),
    Rule(totals.count_times_column, {NOT_AN_AGGREGATE, ILLEGAL_AGGREGATION}, assumes=True),
    Rule(grouping.missing_key, {NOT_AN_AGGREGATE}, assumes=True),
    Rule(clauses.row_filter_in_having, {NOT_AN_AGGREGATE}, assumes=True),
)


def _standard_aliases(draft: Draft) -> Iterator[Fix]:
    return clauses.alias_of_a_conversion(draft) if draft.dialects else iter(())


# For a query that the engine accepts, once a rule has changed it or if a model wrote it.
AFTER = MISREADINGS + tuple(
    Rule(mend, ())
    for mend in (
        meaning.false_friend,
        meaning.narrow_cast,
        meaning.decimal_division,
        meaning.like_ignores_case,
        meaning.concat_skips_null,
        layout.order_of_a_union,
        layout.distinct_sets,
        meaning.lag_gives_null,
        _standard_aliases,
        joins.unmatched_rows,
    )
)
