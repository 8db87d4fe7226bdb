//! `CREATE`, `ALTER` and `DROP`.

use sinter_core::{Error, Result};

use super::cursor::Parser;
use super::lexer::Kind;
use crate::ast::{Command, CreateTable, IfExists, Lifetime, Object, Options, Path};

impl Parser<'_> {
    pub fn create(&mut self) -> Result<Command> {
        let replace = self.eat_words(&["OR", "REPLACE"]);
        let global = self.eat_word("GLOBAL");
        let lifetime = match (self.eat_any_word(&["TEMPORARY", "TEMP"]), global) {
            (true, true) => Lifetime::GlobalTemporary,
            (true, false) => Lifetime::Temporary,
            (false, false) => Lifetime::Permanent,
            (false, true) => return Err(self.unexpected("TEMPORARY")),
        };
        self.eat_word("EXTERNAL");
        let object = self.object("CREATE")?;
        let start = self.span();
        let existing = match (replace, self.eat_words(&["IF", "NOT", "EXISTS"])) {
            (false, false) => IfExists::Fail,
            (false, true) => IfExists::Ignore,
            (true, false) => IfExists::Replace,
            (true, true) => {
                let condition = "CREATE_OR_REPLACE_WITH_IF_NOT_EXISTS_IS_NOT_ALLOWED";
                return Err(Error::new(condition, "OR REPLACE and IF NOT EXISTS exclude each other.").at(start));
            }
        };
        let name = self.path()?;
        match object {
            Object::Table if lifetime == Lifetime::Permanent => self.create_table(name, existing),
            Object::Table | Object::View => self.create_view(name, lifetime, existing),
            Object::Database => {
                while self.skip_description()? {}
                Ok(Command::CreateDatabase { name, if_not_exists: existing == IfExists::Ignore })
            }
        }
    }

    fn object(&mut self, verb: &str) -> Result<Object> {
        if self.eat_word("TABLE") {
            Ok(Object::Table)
        } else if self.eat_word("VIEW") {
            Ok(Object::View)
        } else if self.eat_namespace() {
            Ok(Object::Database)
        } else if self.any_word_at(0, &["FUNCTION", "INDEX", "VARIABLE", "MATERIALIZED", "STREAMING", "TEMPORARY"]) {
            Err(self.unsupported(&format!("{verb} {}", self.text_at(0).to_ascii_uppercase())))
        } else {
            Err(self.unexpected("TABLE, VIEW or DATABASE"))
        }
    }

    /// Takes a comment or a list of properties, neither of which affects an answer.
    fn skip_description(&mut self) -> Result<bool> {
        if self.eat_word("TBLPROPERTIES")
            || ["DBPROPERTIES", "PROPERTIES"].iter().any(|word| self.eat_words(&["WITH", word]))
        {
            return self.options().map(|_| true);
        }
        Ok(self.after(&["COMMENT"], Self::string)?.is_some())
    }

    fn create_view(&mut self, name: Path, lifetime: Lifetime, existing: IfExists) -> Result<Command> {
        if lifetime != Lifetime::Permanent && self.word_at(self.after_group(0).unwrap_or(0), "USING") {
            let schema = self.optional(self.at(Kind::Open), |parser| parser.tuple(|parser| parser.field(0)))?;
            self.advance();
            let format = self.format()?;
            let options = self.after(&["OPTIONS"], Self::options)?.unwrap_or_default();
            return Ok(Command::CreateViewUsing { name, lifetime, existing, schema, format, options });
        }
        let columns = self.optional(self.at(Kind::Open), |parser| {
            parser.tuple(|parser| {
                let name = parser.identifier()?;
                parser.after(&["COMMENT"], Self::string)?;
                Ok(name)
            })
        })?;
        while self.skip_description()? || self.skip_schema_binding() {}
        self.expect_word("AS")?;
        let start = self.span();
        let query = self.query()?;
        let span = self.since(start);
        let text = self.text[span.start as usize..span.end as usize].to_owned();
        Ok(Command::CreateView { name, lifetime, existing, columns: columns.unwrap_or_default(), query, text })
    }

    fn skip_schema_binding(&mut self) -> bool {
        self.eat_words(&["WITH", "SCHEMA", "TYPE", "EVOLUTION"])
            || ["BINDING", "COMPENSATION", "EVOLUTION"].iter().any(|mode| self.eat_words(&["WITH", "SCHEMA", mode]))
    }

    fn create_table(&mut self, name: Path, existing: IfExists) -> Result<Command> {
        let mut table = CreateTable {
            name,
            existing,
            columns: Vec::new(),
            defaults: Vec::new(),
            format: None,
            options: Options::new(),
            partitioned_by: Vec::new(),
            location: None,
            like: self.after(&["LIKE"], Self::path)?,
            query: None,
        };
        if self.at(Kind::Open) && !self.query_at(1) {
            self.tuple(|parser| parser.column_definition(&mut table))?;
        }
        loop {
            if self.eat_word("USING") || self.eat_words(&["STORED", "AS"]) {
                table.format = Some(self.format()?);
            } else if self.eat_word("OPTIONS") {
                table.options = self.options()?;
            } else if self.eat_word("LOCATION") {
                table.location = Some(self.string()?);
            } else if self.eat_words(&["PARTITIONED", "BY"]) {
                table.partitioned_by = self.tuple(|parser| {
                    if parser.boundary_at(1) {
                        return parser.identifier();
                    }
                    parser.column_definition(&mut table)?;
                    Ok(table.columns[table.columns.len() - 1].name.clone())
                })?;
            } else if self.any_word_at(0, &["CLUSTERED", "CLUSTER", "SKEWED", "ROW"]) {
                return Err(
                    self.unsupported(&format!("the {} clause of CREATE TABLE", self.text_at(0).to_ascii_uppercase()))
                );
            } else if !self.skip_description()? {
                break;
            }
        }
        let has_query = self.eat_word("AS") || !self.at_statement_end();
        table.query = self.optional(has_query, Self::query)?;
        Ok(Command::CreateTable(table))
    }

    fn column_definition(&mut self, table: &mut CreateTable) -> Result<()> {
        let mut field = self.field(0)?;
        loop {
            if self.eat_words(&["NOT", "NULL"]) {
                field.nullable = false;
            } else if self.eat_word("DEFAULT") {
                let start = self.span();
                let value = self.expression()?;
                table.defaults.push((field.name.clone(), self.finish(value.kind().clone(), start)));
            } else if self.any_word_at(0, &["GENERATED", "PRIMARY", "UNIQUE", "CHECK", "REFERENCES", "CONSTRAINT"]) {
                return Err(self.unsupported("constraints and generated columns"));
            } else if self.after(&["COMMENT"], Self::string)?.is_none() {
                table.columns.push(field);
                return Ok(());
            }
        }
    }

    pub fn format(&mut self) -> Result<String> {
        Ok(self.path()?.join(".").to_lowercase())
    }

    pub fn options(&mut self) -> Result<Options> {
        self.tuple(|parser| {
            let key = if parser.name_at(0) { parser.dotted()?.join(".") } else { parser.single_string()? };
            parser.eat(Kind::Equal);
            let value = if parser.any_word_at(0, &["TRUE", "FALSE"]) || parser.at(Kind::Number) {
                parser.advance().to_ascii_lowercase()
            } else {
                parser.string()?
            };
            Ok((key, value))
        })
    }

    pub fn alter(&mut self) -> Result<Command> {
        let object = self.object("ALTER")?;
        let from = self.path()?;
        if object == Object::Database || !self.eat_words(&["RENAME", "TO"]) {
            return Err(self.unsupported("ALTER other than RENAME TO"));
        }
        Ok(Command::Rename { object, from, to: self.path()? })
    }

    pub fn drop(&mut self) -> Result<Command> {
        let object = self.object("DROP")?;
        let if_exists = self.eat_words(&["IF", "EXISTS"]);
        let name = self.path()?;
        let cascade = self.eat_word("CASCADE");
        self.eat_any_word(&["RESTRICT", "PURGE"]);
        Ok(Command::Drop { object, name, if_exists, cascade })
    }
}
