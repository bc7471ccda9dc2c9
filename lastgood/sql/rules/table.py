"""Every rule, with the errors that set it off, in the order in which they are tried."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from lastgood.sql.fault import (
    ARGUMENT_COUNT,
    BAD_DATA,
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
    nulls,
    numbers,
    overflow,
    syntax,
    text,
    times,
    totals,
    wrapping,
)
from lastgood.sql.rules.draft import Dialect, Draft, Fix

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
    135,
    *WRONG_TYPE,
}


@dataclass(frozen=True)
class Rule:
    mend: Mend
    codes: Collection[int]  # of the errors that set it off
    assumes: bool = False  # it guesses at what the writer meant
    sure_in: Dialect | None = None  # stating this dialect leaves nothing to assume

    def guesses(self, stated: Dialect | None) -> bool:
        return self.assumes and not (stated and stated == self.sure_in)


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
    Rule(joins.qualified_output, {UNKNOWN_NAME}),
    Rule(layout.from_dual, {UNKNOWN_TABLE}),
    Rule(names.map_key, {UNKNOWN_NAME}),
    Rule(layout.bare_union, {BARE_UNION}),
    Rule(layout.stray_comma, {SYNTAX}),
    Rule(layout.repeated_with, {SYNTAX}),
    Rule(layout.quoted_alias, {SYNTAX}),
    Rule(layout.clause_order, {SYNTAX}),
    Rule(layout.order_of_a_union, {SYNTAX, UNKNOWN_NAME}),
    Rule(layout.partial_rollup, {UNKNOWN_FUNCTION}),
    Rule(meaning.sample_variance, {UNKNOWN_FUNCTION}),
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
    Rule(times.units_since_year_zero, _FOREIGN),
    Rule(times.series_of_times, _FOREIGN),
    Rule(dates.days_between, _FOREIGN),
    Rule(dates.date_difference, _FOREIGN),
    Rule(dates.seconds_between, _FOREIGN),
    Rule(times.part_of_a_span, _FOREIGN),
    Rule(dates.trimmed_name, _FOREIGN),
    Rule(dates.text_of_a_date, WRONG_TYPE),
    Rule(dates.midnight, WRONG_TYPE),
    Rule(dates.zulu_time, WRONG_TYPE),
    Rule(functions.foreign_function, _FOREIGN),
    Rule(functions.padded_name, _FOREIGN),
    Rule(arguments.parameters_as_arguments, _FOREIGN),
    Rule(arguments.parameters_swapped, _FOREIGN | {UNKNOWN_NAME}),
    Rule(arguments.interpolated_decimal, WRONG_TYPE),
    Rule(arguments.arguments_swapped, _FOREIGN),
    Rule(names.function_case, {UNKNOWN_FUNCTION}),
    Rule(meaning.false_friend, _FOREIGN),
    Rule(times.text_as_time, WRONG_TYPE),
    Rule(times.dates_as_numbers, WRONG_TYPE),
    Rule(times.unlike_times, WRONG_TYPE),
    Rule(numbers.text_as_number, WRONG_TYPE),
    Rule(numbers.mixed_branches, _FOREIGN),
    Rule(numbers.narrow_cast, {*WRONG_TYPE, *BAD_DATA}),
    Rule(nulls.cast_of_null, BAD_DATA),
    Rule(joins.unnamed_subquery, {206}),
    Rule(clauses.column_before_alias, _FOREIGN | {NOT_AN_AGGREGATE}),
    Rule(clauses.alias_inside_aggregate, {ILLEGAL_AGGREGATION}),
    Rule(clauses.aggregate_in_where, {ILLEGAL_AGGREGATION}),
    Rule(clauses.window_in_where, {ILLEGAL_AGGREGATION}),
    Rule(clauses.alias_of_a_conversion, WRONG_TYPE),
    Rule(grouping.bare_column, {NOT_AN_AGGREGATE}),
    Rule(names.table_spelling, {UNKNOWN_TABLE}, assumes=True),
    Rule(names.double_quoted_text, {UNKNOWN_NAME}, assumes=True, sure_in="sqlite"),
    Rule(names.column_spelling, {UNKNOWN_NAME}, assumes=True),
    Rule(names.wrong_qualifier, {UNKNOWN_NAME}, assumes=True),
    Rule(names.function_spelling, {UNKNOWN_FUNCTION}, assumes=True),
    Rule(dates.unit_last, _FOREIGN | {UNKNOWN_NAME}, assumes=True),
    Rule(arguments.level_in_percent, {12}, assumes=True),
    Rule(syntax.power, {SYNTAX}, assumes=True, sure_in="postgres"),
    Rule(clauses.alias_in_where, {ILLEGAL_AGGREGATION}, assumes=True),
    Rule(grouping.aggregate_as_key, {ILLEGAL_AGGREGATION}, assumes=True),
    Rule(totals.count_times_column, {NOT_AN_AGGREGATE, ILLEGAL_AGGREGATION}, assumes=True),
    Rule(grouping.missing_key, {NOT_AN_AGGREGATE}, assumes=True),
    Rule(clauses.row_filter_in_having, {NOT_AN_AGGREGATE}, assumes=True),
)


def _rules(*mends: Mend) -> tuple[Rule, ...]:
    return tuple(Rule(mend, ()) for mend in mends)


# For a query that the engine accepts, once a rule has changed it. None matches its own output.
AFTER = MISREADINGS + _rules(
    meaning.false_friend,
    functions.mysql_format,
    numbers.narrow_cast,
    text.like_ignores_case,
    layout.order_of_a_union,
    layout.distinct_sets,
    nulls.row_outside_the_window,
    joins.unmatched_rows,
)
# For a model's query, and for one of a known dialect. A rule that changes a type precedes those that read it.
MEANING = AFTER + _rules(
    clauses.column_before_alias,
    clauses.alias_of_a_conversion,
    joins.outer_table,
    joins.total_rows,
    times.dates_as_numbers,
    times.part_of_a_span,
    times.mysql_week,
    times.before_1970,
    numbers.exact_constants,
    numbers.mixed_branches,
    numbers.whole_division,
    numbers.decimal_division,
    numbers.decimal_remainder,
    numbers.division_by_zero,
    overflow.wide_average,
    numbers.half_rounds_up,
    nulls.aggregate_of_no_rows,
    nulls.correlated_count,
    nulls.spread_of_one_row,
    nulls.greatest_of_null,
    nulls.cast_of_null,
    nulls.concat_ws_skips_null,
    nulls.concat_skips_null,
    nulls.first_value_may_be_null,
    nulls.null_in_a_list,
    nulls.nulls_first,
    overflow.wide_sum,
)
# These run last. Without --dialect they give no remarks, as nearly every comparison would get one.
COLLATION = _rules(syntax.regexp_ignores_case, text.comparison_ignores_case, text.order_ignores_case)
