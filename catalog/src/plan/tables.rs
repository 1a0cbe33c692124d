//! Compares tables. Their columns and constraints are compared in modules of their own.

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{FieldRef, Schema};
use foldhash::HashMap;

use super::columns::{self, ColumnChanges};
use super::constraints::{self, ConstraintChanges};
use super::draft::{Draft, Place, StepRef};
use super::normalized::TableConstraints;
use super::pairing::UnpairedItems;
use super::text::{counted, joined, shown, shown_path};
use super::unexplained::UnexplainedChanges;
use super::{Class, Kind, same, values};
use crate::model::{BindResult, Path, SortKey, Statistics, Table, TableFunction, TableLayout};
use crate::scans::is_native_function;

/// The change to a table, with the details that the comparison of its indexes needs.
pub(super) enum TableChange<'a> {
    Added,
    Dropped(StepRef),
    Altered { old: &'a Table, columns: Box<ColumnChanges>, constraints: ConstraintChanges<'a> },
}

/// The tables that changed, by schema and lower-case name: an index may spell its table in another
/// case.
pub(super) type TableChanges<'a> = HashMap<(&'a [String], String), TableChange<'a>>;

pub(super) fn compare<'a>(
    draft: &mut Draft<'a>,
    old: &'a [Table],
    new: &'a [Table],
) -> TableChanges<'a> {
    let key = |table: &'a Table| (table.schema_path.as_slice(), table.name.to_ascii_lowercase());
    let mut changes = TableChanges::default();
    let mut tables = UnpairedItems::new(old, new);
    for (old, new) in tables.pair_by(|table| (&table.schema_path, &table.name)) {
        if old != new {
            changes.insert(key(old), compare_table(draft, old, new));
        }
    }
    for added in tables.new {
        let place = place(added);
        let columns = counted(added.columns.fields().len(), "column");
        let consequence = format!("Adds {place}, with {columns}.");
        let step = draft.add(Kind::AddTable, Class::Safe, &place, consequence);
        draft.show(step, None, Some(&values::columns(Some(&added.columns))));
        changes.insert(key(added), TableChange::Added);
    }
    for dropped in tables.old {
        let before = || values::columns(Some(&dropped.columns));
        let step = draft.drop_object(Kind::DropTable, &place(dropped), before);
        changes.insert(key(dropped), TableChange::Dropped(step));
    }
    changes
}

fn place(table: &Table) -> Place<'_> {
    Place::object("table", &table.schema_path, &table.name)
}

fn compare_table<'a>(draft: &mut Draft<'a>, old: &'a Table, new: &'a Table) -> TableChange<'a> {
    let Table {
        schema_path: _,
        name: _,
        comment,
        tags,
        columns: schema,
        // Both are compared through `TableConstraints::of`.
        constraints: _,
        legacy_constraints: _,
        definition_revision: _,
        write_result_modes,
        supports_column_statistics,
        scan_function: _,
        insert_function: _,
        update_function: _,
        delete_function: _,
        cardinality_estimate,
        cardinality_max,
        column_statistics,
        bind_result,
        required_filters,
        options,
        layout,
        scan_planning,
        extra: _,
    } = old;
    let place = place(new);
    draft.comment(&place, comment, &new.comment);
    draft.tags(&place, tags, &new.tags);

    let rules = (TableConstraints::of(old), TableConstraints::of(new));
    let columns = columns::compare(draft, &place, (schema, &new.columns), &rules);
    let constraints = constraints::compare(draft, &place, &rules, &columns);

    let same_statistics = *supports_column_statistics == new.supports_column_statistics
        && (*cardinality_estimate, *cardinality_max)
            == (new.cardinality_estimate, new.cardinality_max)
        && same_statistics(column_statistics.as_ref(), new.column_statistics.as_ref(), &columns);
    if !same_statistics {
        let consequence =
            format!("Updates the statistics of {place}. The cost of queries changes.");
        let step = draft.add(Kind::UpdateStatistics, Class::Safe, &place, consequence);
        let [before, after] = [old, new].map(|side| shown_statistics(side, &columns));
        draft.show(step, Some(&before), Some(&after));
    }

    let mut unexplained = UnexplainedChanges::between(old, new);
    let only_moved = moved_files(draft, &place, [old, new]);
    type Call = fn(&Table) -> Option<&TableFunction>;
    let calls: [(&str, Call); 4] = [
        ("scan_function", |it| it.scan_function.as_ref()),
        ("insert_function", |it| it.insert_function.as_ref()),
        ("update_function", |it| it.update_function.as_ref()),
        ("delete_function", |it| it.delete_function.as_ref()),
    ];
    for (name, call) in calls.into_iter().skip(usize::from(only_moved)) {
        let same = same::optional(call(old), call(new), same_call);
        unexplained.unless(same, name, |it| values::call(call(it)));
    }
    let same_binding = same::optional(bind_result.as_ref(), new.bind_result.as_ref(), |a, b| {
        same_binding((a, schema), (b, &new.columns), &columns)
    });
    unexplained.unless(same_binding, "bind_result", |it| {
        values::columns(it.bind_result.as_ref().map(|result| &result.output_schema))
    });
    let same_filters =
        filters(required_filters, &columns) == filters(&new.required_filters, &columns);
    unexplained.unless(same_filters, "required_filters", |it| {
        let group = |paths: &Vec<Path>| joined(paths.iter().map(shown_path), " or ");
        values::list(it.required_filters.iter().map(group))
    });
    let same_modes = *write_result_modes == new.write_result_modes;
    unexplained.unless(same_modes, "write_result_modes", |it| values::map(&it.write_result_modes));
    let same_options = same::options(options.as_ref(), new.options.as_ref());
    unexplained.unless(same_options, "options", |it| values::options(it.options.as_ref()));
    let same_layout = same::optional(layout.as_ref(), new.layout.as_ref(), same_layout);
    unexplained
        .unless(same_layout, "layout", |it| values::optional(it.layout.as_ref(), values::layout));
    let same_planning = *scan_planning == new.scan_planning;
    unexplained.unless(same_planning, "scan_planning", |it| it.scan_planning.to_string());
    unexplained.plain("the metadata of its schema", |it| it.columns.metadata());
    unexplained.extras(|it| &it.extra, &[]);
    unexplained.report(draft, Kind::AlterTable, &place);

    TableChange::Altered { old, columns: Box::new(columns), constraints }
}

/// Adds a `MoveFiles` step if the path of a native scan changed. Returns true if it added the step
/// and the rest of the scan is unchanged.
fn moved_files<'a>(draft: &mut Draft<'a>, place: &Place<'a>, tables: [&Table; 2]) -> bool {
    let split = |table: &Table| {
        let mut scan =
            table.scan_function.clone().filter(|it| is_native_function(&it.function_name))?;
        let arguments = scan.arguments.as_mut()?;
        let position = arguments.schema_ref().index_of("arg_0").ok()?;
        let shown = values::cell(arguments, position);
        Some((arguments.remove_column(position), shown, scan))
    };
    let [Some((old_path, before, old)), Some((new_path, after, new))] = tables.map(split) else {
        return false;
    };
    if old_path.len() != 1 || new_path.len() != 1 || same::value(&old_path, &new_path) {
        return false;
    }
    let consequence = format!(
        "Moves the files of {place}. Readers need access to the new path, and get the rows that are there."
    );
    let step = draft.add(Kind::MoveFiles, Class::Breaking, place, consequence);
    draft.step(step).former_id = Some(place.id(Kind::AlterTable));
    draft.show(step, Some(&before), Some(&after));
    same_call(&old, &new)
}

fn same_call(old: &TableFunction, new: &TableFunction) -> bool {
    let TableFunction { function_name, arguments, required_extensions, schema_path, extra } = old;
    (function_name, schema_path, extra) == (&new.function_name, &new.schema_path, &new.extra)
        && same::named_values(arguments.as_ref(), new.arguments.as_ref())
        && same::set(required_extensions, &new.required_extensions)
}

fn same_layout(old: &TableLayout, new: &TableLayout) -> bool {
    let same_key = |SortKey { expression, direction, null_order, extra }: &SortKey,
                    new: &SortKey| {
        same::expression(expression, &new.expression)
            && (direction, null_order, extra) == (&new.direction, &new.null_order, &new.extra)
    };
    let TableLayout { partition_by, sorted_by, coverage, extra } = old;
    same::sequence(partition_by, &new.partition_by, same::expression)
        && same::sequence(sorted_by, &new.sorted_by, same_key)
        && (coverage, extra) == (&new.coverage, &new.extra)
}

/// The groups of required filters as sets, without the columns that are dropped.
fn filters<'a>(groups: &'a [Vec<Path>], columns: &ColumnChanges) -> BTreeSet<BTreeSet<&'a Path>> {
    let stays = |path: &&Path| columns.dropping(path).is_none();
    let groups = groups.iter().map(|group| group.iter().filter(stays).collect::<BTreeSet<_>>());
    groups.filter(|group| !group.is_empty()).collect()
}

/// Compares bind results, each given with its table's columns. An output field that only mirrors an
/// edited column is ignored, because that edit has its own step.
fn same_binding(
    (old, old_columns): (&BindResult, &Schema),
    (new, new_columns): (&BindResult, &Schema),
    changes: &ColumnChanges,
) -> bool {
    let own_fields = |output: &Schema, columns: &Schema| {
        let columns: HashMap<_, _> = columns.fields().iter().map(|c| (c.name(), c)).collect();
        let repeats_an_edit = |field: &FieldRef| {
            changes.edited.contains(field.name())
                && columns.get(field.name()).is_some_and(|column| same_shape(column, field))
        };
        let own = output.fields().iter().filter(|field| !repeats_an_edit(field));
        Schema::new_with_metadata(Vec::from_iter(own.cloned()), output.metadata().clone())
    };
    let BindResult { output_schema, extra } = old;
    let old_output = own_fields(output_schema, old_columns);
    let new_output = own_fields(&new.output_schema, new_columns);
    *extra == new.extra && same::schema(Some(&old_output), Some(&new_output))
}

/// Whether two fields have the same SQL type, ignoring the nullability of nested fields.
fn same_shape(column: &FieldRef, field: &FieldRef) -> bool {
    crate::sql_type_name(column) == crate::sql_type_name(field)
}

/// Compares statistics by column, ignoring columns that are added, dropped or retyped.
fn same_statistics(
    old: Option<&Statistics>,
    new: Option<&Statistics>,
    columns: &ColumnChanges,
) -> bool {
    let no_metadata = BTreeMap::new();
    let [(old_cells, old_metadata), (new_cells, new_metadata)] =
        [old, new].map(|side| match side {
            Some(Statistics { rows, metadata }) => (cells(rows, columns), metadata),
            None => (Vec::new(), &no_metadata),
        });
    (old_metadata == new_metadata || old_cells.is_empty() && old.is_some() != new.is_some())
        && same::sequence(&old_cells, &new_cells, |(old_key, old), (new_key, new)| {
            old_key == new_key && same::value(old, new)
        })
}

fn shown_statistics(table: &Table, columns: &ColumnChanges) -> String {
    let counts = [("rows", table.cardinality_estimate), ("at most", table.cardinality_max)];
    let counts = counts.into_iter().filter_map(|(name, count)| Some(format!("{name} {}", count?)));
    let on_request = table.supports_column_statistics.then(|| "more on request".to_owned());
    let cells = table.column_statistics.iter().flat_map(|it| cells(&it.rows, columns));
    let cells = cells.filter(|([_, name], _)| *name != "column_name").filter_map(
        |([column, name], cell)| {
            Some(format!("{}.{name} = {}", shown(column), values::array(&same::plain(&cell)?)))
        },
    );
    values::list(counts.chain(on_request).chain(cells))
}

/// Each statistic, keyed and sorted by its column's name and its own name.
fn cells<'a>(rows: &'a RecordBatch, columns: &ColumnChanges) -> Vec<([&'a str; 2], ArrayRef)> {
    let names = rows.column_by_name("column_name").and_then(|names| names.as_string_opt::<i32>());
    let mut cells = Vec::new();
    for row in 0..rows.num_rows() {
        let column = names.map_or("", |names| names.value(row));
        if !columns.replaced.contains(column) {
            let statistics = rows.schema_ref().fields().iter().zip(rows.columns());
            cells.extend(
                statistics.map(|(f, all)| ([column, f.name().as_str()], all.slice(row, 1))),
            );
        }
    }
    cells.sort_by_key(|(key, _)| *key);
    cells
}
