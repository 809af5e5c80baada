//! A model as named lists of numbers: the form that files and pickles hold.
//! `docs/file-format.md` describes each list. The trees' entries follow one another.

use super::numbers::{Cursor, Numbers};
use super::{Combine, Link, LinkKind, Member, Model};
use crate::criterion::Criterion;
use crate::error::{Error, Limit, Result};
use crate::require;
use crate::runtime::{memory, parallel};
use crate::tree::{Table, TrainingStats, Tree};
use std::collections::BTreeMap;
use std::sync::Arc;

pub type Arrays<'a> = BTreeMap<String, Numbers<'a>>;

/// What a tree's leaves were fitted to, what they predict instead, and what they add instead.
const TABLES: [&str; 3] = ["fitted", "adjusted", "added"];

fn tables(member: &Member) -> [Option<&Table>; 3] {
    [Some(&member.tree.fitted), member.tree.adjusted.as_ref(), member.table.as_deref()]
}

type Writer<'a> = Box<dyn Fn(&Member, &mut Vec<f64>) + Send + 'a>;

impl Model {
    pub fn to_arrays(&self) -> Result<Arrays<'static>> {
        memory::ensure_room(self.members.iter().map(|member| 48 * member.tree.nodes.len()).sum())?;
        fn extend<T: Copy + Into<f64>>(out: &mut Vec<f64>, list: &[T]) {
            out.extend(list.iter().map(|&value| value.into()));
        }
        let mut lists: Vec<(String, Writer)> = Vec::new();
        let mut add = |name: &str, write: Writer<'static>| lists.push((name.into(), write));
        add(
            "tree_shapes",
            Box::new(|member, out| {
                let tree = &member.tree;
                out.extend(
                    [
                        tree.n_leaves(),
                        tree.training.criterion as usize,
                        tree.training.n_outputs,
                        member.offset,
                    ]
                    .map(|count| count as f64),
                );
                for table in tables(member) {
                    out.extend(table.map_or([0.0; 2], |table| {
                        [table.width as f64, f64::from(u8::from(!table.is_dense()))]
                    }));
                }
            }),
        );
        add(
            "tree_scales",
            Box::new(|member, out| {
                out.extend([
                    member.weight,
                    member.tree.training.weight_unit,
                    member.tree.training.value_unit,
                ])
            }),
        );
        add(
            "nodes",
            Box::new(|member, out| {
                out.extend(member.tree.nodes.iter().map(|word| f64::from(word.wrapping_add(1))))
            }),
        );
        add("thresholds", Box::new(|member, out| extend(out, &member.tree.thresholds)));
        add("code_counts", Box::new(|member, out| extend(out, &member.tree.code_counts)));
        add("codes", Box::new(|member, out| extend(out, &member.tree.codes)));
        add("n_samples", Box::new(|member, out| extend(out, &member.tree.training.n_samples)));
        add("weights", Box::new(|member, out| extend(out, &member.tree.training.weights)));
        add("impurities", Box::new(|member, out| extend(out, &member.tree.training.impurities)));
        add("recorded", Box::new(|member, out| extend(out, &member.tree.training.recorded)));
        for (at, name) in TABLES.into_iter().enumerate() {
            let of_table = |write: fn(&Table, &mut Vec<f64>)| -> Writer {
                Box::new(move |member, out| {
                    tables(member)[at].into_iter().for_each(|table| write(table, out))
                })
            };
            add(
                &format!("{name}_counts"),
                of_table(|table, out| {
                    out.extend(table.starts.windows(2).map(|span| f64::from(span[1] - span[0])))
                }),
            );
            add(&format!("{name}_columns"), of_table(|table, out| extend(out, &table.columns)));
            add(&format!("{name}_values"), of_table(|table, out| extend(out, &table.values)));
        }
        let header = [
            self.n_features,
            self.members_per_round,
            self.combine as usize,
            self.link.kind as usize,
        ];
        let model_lists = [
            ("header", header.map(|count| count as f64).to_vec()),
            ("smoothing", vec![self.link.smoothing]),
            ("base", self.base.clone()),
            ("temperatures", self.temperatures.clone()),
        ];
        let mut packed = parallel::map(lists, |(name, write)| {
            let mut values = Vec::new();
            self.members.iter().for_each(|member| write(member, &mut values));
            (name, (!values.is_empty()).then(|| Numbers::pack(values)))
        });
        packed.extend(model_lists.map(|(name, values)| {
            (name.into(), (!values.is_empty()).then(|| Numbers::pack(values)))
        }));
        let mut arrays = Arrays::new();
        for (name, (numbers, rest)) in
            packed.into_iter().filter_map(|(name, packed)| Some((name, packed?)))
        {
            arrays.extend(rest.map(|rest| (format!("{name}_rest"), rest)));
            arrays.insert(name, numbers);
        }
        Ok(arrays)
    }

    /// Fails unless the arrays are a sound model, with nothing left over.
    pub fn from_arrays(arrays: &Arrays) -> Result<Self> {
        let is_rest =
            |name: &str| name.strip_suffix("_rest").is_some_and(|main| arrays.contains_key(main));
        let cursor = |(name, numbers)| {
            let name: &String = name;
            (&name[..], Cursor::new(name, numbers, arrays.get(&format!("{name}_rest"))))
        };
        let mut lists =
            Cursors(arrays.iter().filter(|(name, _)| !is_rest(name)).map(cursor).collect());
        let [n_features, members_per_round, combine, link] = lists.counts("header")?;
        let link = Link {
            kind: numbered(&LinkKind::NAMED, link, "link")?,
            smoothing: lists.reals("smoothing", 1)?[0],
        };
        let (base, temperatures) = (lists.all("base")?, lists.all("temperatures")?);
        let members = (0..temperatures.len().saturating_mul(members_per_round))
            .map(|_| lists.member())
            .collect::<Result<_>>()?;
        for (name, cursor) in &lists.0 {
            require!(cursor.is_finished(), "the array {name} has entries that no tree uses");
        }
        let combine = numbered(&Combine::NAMED, combine, "way to combine trees")?;
        let model =
            Self { n_features, base, members, members_per_round, temperatures, combine, link };
        model.validate()?;
        Ok(model)
    }
}

fn numbered<T: Copy>(named: &[(&str, T)], number: usize, what: &str) -> Result<T> {
    named
        .get(number)
        .map(|entry| entry.1)
        .ok_or_else(|| Error::Invalid(format!("{number} is no known {what}")))
}

/// An absent list is an empty one.
struct Cursors<'a>(BTreeMap<&'a str, Cursor<'a>>);

impl<'a> Cursors<'a> {
    fn take<T>(
        &mut self,
        name: &str,
        len: usize,
        read: fn(&mut Cursor<'a>, usize) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        if len == 0 {
            return Ok(Vec::new());
        }
        read(
            self.0
                .get_mut(name)
                .ok_or_else(|| Error::Invalid(format!("the array {name} is missing")))?,
            len,
        )
    }

    fn reals(&mut self, name: &str, len: usize) -> Result<Vec<f64>> {
        self.take(name, len, Cursor::reals)
    }

    fn wholes(&mut self, name: &str, len: usize) -> Result<Vec<u32>> {
        self.take(name, len, Cursor::wholes)
    }

    fn all(&mut self, name: &str) -> Result<Vec<f64>> {
        self.reals(name, self.0.get(name).map_or(0, Cursor::remaining))
    }

    fn counts<const N: usize>(&mut self, name: &str) -> Result<[usize; N]> {
        self.wholes(name, N).map(|counts| std::array::from_fn(|at| counts[at] as usize))
    }

    fn member(&mut self) -> Result<Member> {
        let [n_leaves, criterion, n_outputs, offset, shapes @ ..] =
            self.counts::<10>("tree_shapes")?;
        require!(n_leaves > 0, "a tree has no leaves");
        Limit::NODES.check(2 * n_leaves)?;
        let scales = self.reals("tree_scales", 3)?;
        let mut nodes = self.wholes("nodes", 2 * n_leaves - 1)?;
        nodes.iter_mut().for_each(|word| *word = word.wrapping_sub(1));
        let n_categorical =
            nodes.iter().filter(|&&word| matches!(Tree::decode(word), Some((_, true)))).count();
        let code_counts = self.wholes("code_counts", n_categorical)?;
        let criterion = numbered(Criterion::NAMED, criterion, "criterion")?;
        let mut table =
            |at: usize| self.table(TABLES[at], n_leaves, shapes[2 * at], shapes[2 * at + 1]);
        let fitted = table(0)?.unwrap_or_default();
        let adjusted = table(1)?;
        let added = table(2)?;
        let n_recorded =
            if criterion.is_additive() { 0 } else { (n_leaves - 1) * (1 + fitted.width) };
        let tree = Tree {
            thresholds: self.reals("thresholds", (n_leaves - 1).saturating_sub(n_categorical))?,
            codes: self.wholes("codes", code_counts.iter().map(|&count| count as usize).sum())?,
            training: TrainingStats {
                criterion,
                n_outputs,
                n_samples: self.wholes("n_samples", n_leaves)?,
                weights: self.reals("weights", n_leaves)?,
                impurities: self.reals("impurities", n_leaves)?,
                recorded: self.reals("recorded", n_recorded)?,
                weight_unit: scales[1],
                value_unit: scales[2],
            },
            nodes,
            code_counts,
            fitted,
            adjusted,
        };
        Ok(Member { tree: Arc::new(tree), offset, weight: scales[0], table: added.map(Arc::new) })
    }

    fn table(
        &mut self,
        name: &str,
        n_rows: usize,
        width: usize,
        is_sparse: usize,
    ) -> Result<Option<Table>> {
        Limit::CLASSES.check(width)?;
        require!(is_sparse <= width.min(1), "a table has an unknown layout");
        let mut table = Table::dense(width, Vec::new());
        let mut len = n_rows * width;
        if is_sparse == 1 {
            let counts = self.wholes(&format!("{name}_counts"), n_rows)?;
            len = counts.iter().map(|&count| count as usize).sum();
            let columns = self.wholes(&format!("{name}_columns"), len)?;
            require!(
                u32::try_from(len).is_ok()
                    && columns.iter().all(|&column| (column as usize) < width),
                "a leaf has a column that its table lacks"
            );
            table.columns = columns.iter().map(|&column| column as u16).collect();
            table.starts = [0]
                .iter()
                .chain(&counts)
                .scan(0, |end, count| {
                    *end += count;
                    Some(*end)
                })
                .collect();
        }
        table.values = self.reals(&format!("{name}_values"), len)?;
        Ok((width > 0).then_some(table))
    }
}
