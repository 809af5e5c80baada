//! A row of numbers for each leaf. Wide rows of class proportions are mostly zeros, which are left out.

#[derive(Clone, Default, Debug, PartialEq)]
pub struct Table {
    pub width: usize,
    /// Where each row starts, and the last one ends; empty if every entry is stored.
    pub starts: Vec<u32>,
    pub columns: Vec<u16>,
    pub values: Vec<f64>,
}

impl Table {
    pub fn dense(width: usize, values: Vec<f64>) -> Self {
        Self { width, values, ..Self::default() }
    }

    /// An empty table for rows that are mostly zero.
    pub fn for_classes(width: usize) -> Self {
        Self { width, starts: if width > 2 { vec![0] } else { Vec::new() }, ..Self::default() }
    }

    #[inline]
    pub fn is_dense(&self) -> bool {
        self.starts.is_empty()
    }

    pub fn n_rows(&self) -> usize {
        if self.is_dense() { self.values.len() / self.width } else { self.starts.len() - 1 }
    }

    /// Adds a row from its (column, value) pairs, in order of column.
    #[inline(always)]
    pub fn push(&mut self, entries: impl IntoIterator<Item = (usize, f64)>) {
        let start = self.values.len();
        if self.is_dense() {
            // The usual widths need no call.
            match self.width {
                1 => self.values.push(0.0),
                2 => self.values.extend([0.0; 2]),
                width => self.values.resize(start + width, 0.0),
            }
            entries.into_iter().for_each(|(column, value)| self.values[start + column] = value);
        } else {
            for (column, value) in entries.into_iter().filter(|entry| entry.1 != 0.0) {
                self.columns.push(column as u16);
                self.values.push(value);
            }
            self.starts.push(self.values.len() as u32);
        }
    }

    /// Calls `visit(column, value)` on the row's stored entries.
    #[inline(always)]
    pub fn for_each(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        if self.is_dense() {
            let values = &self.values[row * self.width..][..self.width];
            values.iter().enumerate().for_each(|(column, &value)| visit(column, value));
        } else {
            let span = self.starts[row] as usize..self.starts[row + 1] as usize;
            self.columns[span.clone()]
                .iter()
                .zip(&self.values[span])
                .for_each(|(&column, &value)| visit(column.into(), value));
        }
    }

    pub fn read(&self, row: usize, out: &mut [f64]) {
        out.fill(0.0);
        self.for_each(row, |column, value| out[column] = value);
    }

    /// The first of the `columns` with the row's largest value; values are not negative.
    pub fn argmax(&self, row: usize, columns: std::ops::Range<usize>) -> usize {
        let mut best = (columns.start, 0.0);
        self.for_each(row, |column, value| {
            if value > best.1 && columns.contains(&column) {
                best = (column, value);
            }
        });
        best.0
    }

    fn has_one_entry_per_row(&self) -> bool {
        self.starts.iter().zip(0..).all(|(&start, row)| start == row)
    }

    /// Adds `factor` times row `rows[i]` to the start of `out`'s `i`th run of `stride` numbers.
    #[inline]
    pub fn add_rows(&self, rows: &[u32], factor: f64, out: &mut [f64], stride: usize) {
        fn narrow<const WIDTH: usize>(
            table: &Table,
            rows: &[u32],
            factor: f64,
            out: &mut [f64],
            stride: usize,
        ) {
            let values = table.values.as_chunks::<WIDTH>().0;
            for (at, &row) in rows.iter().enumerate() {
                let out = &mut out[at * stride..][..WIDTH];
                let values = values[row as usize];
                (0..WIDTH).for_each(|column| out[column] += factor * values[column]);
            }
        }
        match (self.is_dense(), self.width) {
            (true, 1) => narrow::<1>(self, rows, factor, out, stride),
            (true, 2) => narrow::<2>(self, rows, factor, out, stride),
            // Votes, which need no loop over a row's entries.
            (false, _) if self.starts.len() < rows.len() && self.has_one_entry_per_row() => {
                let values = &self.values[..];
                let columns = &self.columns[..self.values.len()];
                for (out, &row) in out.chunks_mut(stride).zip(rows) {
                    out[usize::from(columns[row as usize])] += factor * values[row as usize];
                }
            }
            _ => {
                for (at, &row) in rows.iter().enumerate() {
                    let out = &mut out[at * stride..][..self.width];
                    self.for_each(row as usize, |column, value| out[column] += factor * value);
                }
            }
        }
    }
}
