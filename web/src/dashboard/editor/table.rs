//! Reads a lookup table that was pasted from a spreadsheet or a CSV file.

use errand_core::text::printable;
use indexmap::IndexMap;

const SEPARATORS: [u8; 4] = [b'\t', b';', b',', b'|'];
/// Words with which a column's heading ends.
const HEADINGS: [&str; 14] = [
    "key",
    "value",
    "code",
    "id",
    "name",
    "label",
    "from",
    "to",
    "input",
    "output",
    "description",
    "number",
    "reference",
    "abbreviation",
];

#[derive(Debug, Default, PartialEq)]
pub struct Table {
    pub entries: IndexMap<String, String>,
    /// The title and the headings.
    pub left_out: Vec<String>,
}

#[derive(Debug, thiserror::Error, PartialEq)]
pub enum TableError {
    #[error("Paste two columns: what the agent says, then what the API wants. Separate them with a tab or a comma.")]
    OneColumn,
    #[error(
        "Line {line} has {cells} cells. Paste exactly two columns, and put quotes round a cell with a comma in it."
    )]
    TooWide { line: u64, cells: usize },
    #[error("Line {line} has only `{cell}`. Give it both a key and a value, or take it out.")]
    HalfRow { line: u64, cell: String },
    #[error("Line {line} gives `{key}` a second, different value.")]
    Repeated { line: u64, key: String },
}

pub fn read(text: &str) -> Result<Table, TableError> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    // Excel's note of its separator. The line stays, so that the others keep their numbers.
    let text =
        text.strip_prefix("sep=").and_then(|rest| rest.get(1..)).filter(|rest| rest.starts_with('\n')).unwrap_or(&text);
    let fit = |rows: &Vec<Row>| {
        [2..3, 2..usize::MAX].map(|cells| rows.iter().filter(|row| cells.contains(&row.filled())).count())
    };
    // Of equal fits the last wins, and so the separator that is least likely to be part of a cell.
    let rows = SEPARATORS.into_iter().rev().map(|separator| split(text, separator)).max_by_key(fit).unwrap_or_default();
    if rows.is_empty() {
        return Ok(Table::default());
    }
    let start = rows.iter().position(|row| row.filled() > 1).ok_or(TableError::OneColumn)?;
    let start = start + usize::from(rows[start].is_headings() && !rows[start].has_a_code_like(&rows[start + 1..]));
    let mut table = Table { left_out: rows[..start].iter().map(Row::text).collect(), ..Table::default() };
    for row @ Row { line, .. } in &rows[start..] {
        let (key, value) = match Vec::from_iter(row.words())[..] {
            [key, value] => (key, value),
            [cell] => return Err(TableError::HalfRow { line: *line, cell: printable(cell) }),
            ref cells => return Err(TableError::TooWide { line: *line, cells: cells.len() }),
        };
        if table.entries.insert(key.into(), value.into()).is_some_and(|earlier| earlier != value) {
            return Err(TableError::Repeated { line: *line, key: printable(key) });
        }
    }
    Ok(table)
}

/// With headings, so that [`read`] cannot take the first entry for them.
pub fn write<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_writer(Vec::new());
    // Writing to memory cannot fail.
    let _ =
        std::iter::once(("Key", "Value")).chain(entries).try_for_each(|(key, value)| writer.write_record([key, value]));
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into()
}

impl Table {
    pub fn note(&self) -> Option<String> {
        let lines = self.left_out.iter().map(|line| format!("“{}”", printable(line)));
        let lines = errand_core::text::listed(lines, 3);
        (!lines.is_empty()).then(|| format!("Taken as a title or headings, and left out of the table: {lines}."))
    }
}

struct Row {
    line: u64,
    cells: csv::StringRecord,
}

impl Row {
    fn words(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim).filter(|cell| !cell.is_empty())
    }

    fn filled(&self) -> usize {
        self.words().count()
    }

    fn text(&self) -> String {
        Vec::from_iter(self.words()).join(", ")
    }

    /// As `Indonesia, ID` has above `Ireland, IE`.
    fn has_a_code_like(&self, others: &[Self]) -> bool {
        let code_length =
            |row: &Self| row.words().last().filter(|code| !code.contains(char::is_lowercase)).map(str::len);
        let is_all_headings = self.words().all(is_heading);
        !is_all_headings
            && code_length(self).is_some_and(|length| others.iter().any(|row| code_length(row) == Some(length)))
    }

    fn is_headings(&self) -> bool {
        let last_word = self.words().last().and_then(|cell| cell.rsplit([' ', '_', '-']).next());
        self.words().next().is_some_and(is_heading) || last_word.is_some_and(is_heading)
    }
}

fn is_heading(word: &str) -> bool {
    HEADINGS.contains(&word.to_lowercase().trim_end_matches('s'))
}

fn split(text: &str, separator: u8) -> Vec<Row> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let row = |cells: csv::StringRecord| Row { line: cells.position().map_or(0, csv::Position::line), cells };
    let is_used =
        |row: &Row| row.words().any(|cell| !cell.bytes().all(|b| b" `".contains(&b) || SEPARATORS.contains(&b)));
    reader.into_records().flatten().map(row).filter(is_used).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_reads_the_same_however_it_was_saved() {
        for text in [
            "third party\tTP\nfire, theft\t014",
            "third party,TP\n\"fire, theft\",014\n",
            "\u{feff}third party;TP\r\nfire, theft;014\r\n",
            "sep=;\nCover;Code\nthird party;TP\nfire, theft;014",
            "Cover codes\t\n\t\nCover\tAPI code\n\n third party \tTP\t\nfire, theft\t014\n\t\n",
            "```\nKey,Meaning\nthird party,TP\n\"fire, theft\",014\n```",
            ",third party,TP\r,\"fire, theft\",\"014\"\r,third party,TP",
        ] {
            let entries = Vec::from_iter(read(text).unwrap().entries);
            assert_eq!(
                entries,
                [("third party", "TP"), ("fire, theft", "014")].map(|(k, v)| (k.into(), v.into())),
                "{text:?}"
            );
        }
    }

    #[test]
    fn a_first_entry_that_reads_like_a_heading_is_kept() {
        for (text, entries) in [("Indonesia,ID\nIreland,IE", 2), ("name,N\nphone,P", 2), ("Name,ID\nIreland,IE", 1)] {
            assert_eq!(read(text).unwrap().entries.len(), entries, "{text:?}");
        }
    }

    #[test]
    fn what_is_left_out_is_said() {
        let note = read("Branches\nTown,Code\nLeeds,014").unwrap().note().unwrap();
        assert!(note.ends_with("“Branches”, “Town, Code”."), "{note}");
    }

    #[test]
    fn a_doubtful_table_is_refused_with_its_line() {
        for (text, error) in [
            ("a\nb", TableError::OneColumn),
            ("a,1\nb,2,3", TableError::TooWide { line: 2, cells: 3 }),
            ("a,1\nb,", TableError::HalfRow { line: 2, cell: "b".into() }),
            ("a,1\na,2", TableError::Repeated { line: 2, key: "a".into() }),
        ] {
            assert_eq!(read(text), Err(error));
        }
    }
}
