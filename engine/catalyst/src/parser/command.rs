//! Statements other than queries and definitions.

use sinter_core::{Error, Result, error};

use super::cursor::Parser;
use super::lexer::Kind;
use super::query::WithClause;
use crate::ast::{Command, ExplainMode, Insert, Name, Path, Plan, Statement};

/// Statements that Spark's grammar has and Sinter does not run.
const UNSUPPORTED: [&str; 17] = [
    "UPDATE", "DELETE", "MERGE", "DECLARE", "BEGIN", "EXECUTE", "CALL", "LOAD", "MSCK", "REPAIR", "ADD", "LIST",
    "COMMENT", "GRANT", "REVOKE", "COMMIT", "ROLLBACK",
];

const NAMESPACE: [&str; 3] = ["DATABASE", "SCHEMA", "NAMESPACE"];

impl Parser<'_> {
    pub fn statement(&mut self) -> Result<Statement> {
        let with = self.with_clause()?;
        if self.eat_word("INSERT") {
            return Ok(Statement::Command(Box::new(
                self.insert(|parser| Ok(WithClause::apply(with, parser.query()?)))?,
            )));
        } else if self.at_word("FROM") && self.has_insert() {
            return Ok(Statement::Command(Box::new(self.inserts_from(with)?)));
        }
        if with.is_some() || self.at(Kind::Open) || self.any_word_at(0, &["SELECT", "FROM", "VALUES", "TABLE"]) {
            return Ok(Statement::Query(WithClause::apply(with, self.query_body()?)));
        }
        Ok(Statement::Command(Box::new(self.command()?)))
    }

    fn has_insert(&self) -> bool {
        let outside = std::iter::successors(Some(0), |ahead| Some(self.after_group(*ahead).unwrap_or(ahead + 1)));
        outside.take_while(|ahead| self.peek(*ahead) != Kind::End).any(|ahead| self.insert_at(ahead))
    }

    pub fn insert_at(&self, ahead: usize) -> bool {
        self.word_at(ahead, "INSERT") && self.any_word_at(ahead + 1, &["INTO", "OVERWRITE"])
    }

    /// `FROM input INSERT … SELECT … INSERT … SELECT …`
    fn inserts_from(&mut self, with: Option<WithClause>) -> Result<Command> {
        self.advance();
        let (input, mut inserts) = (self.relations()?, Vec::new());
        while self.eat_word("INSERT") {
            inserts.push(self.insert(|parser| {
                if !parser.at_word("SELECT") {
                    return Err(parser.unexpected("SELECT"));
                }
                let select = parser.select(Some(input.clone()))?;
                Ok(WithClause::apply(with.clone(), parser.organization(select)?.0))
            })?);
        }
        Ok(Command::Sequence(inserts))
    }

    fn command(&mut self) -> Result<Command> {
        let keyword = self.text_at(0).to_ascii_uppercase();
        let rule: fn(&mut Self) -> Result<Command> = match keyword.as_str() {
            "CREATE" => Self::create,
            "DROP" => Self::drop,
            "ALTER" => Self::alter,
            "SET" => Self::set,
            "RESET" => {
                |parser| Ok(Command::Reset { key: Some(unquoted(parser.remainder())).filter(|key| !key.is_empty()) })
            }
            "SHOW" => Self::show,
            "DESC" | "DESCRIBE" => Self::describe,
            "EXPLAIN" => Self::explain,
            "CACHE" => Self::cache,
            "UNCACHE" => |parser| {
                parser.expect_word("TABLE")?;
                Ok(Command::Uncache { if_exists: parser.eat_words(&["IF", "EXISTS"]), name: parser.path()? })
            },
            "CLEAR" => |parser| parser.expect_word("CACHE").map(|()| Command::ClearCache),
            "TRUNCATE" => |parser| Ok(Command::Truncate { table: parser.table_name()? }),
            "REFRESH" => |parser| Ok(Command::Refresh { table: parser.table_name()? }),
            "ANALYZE" => |parser| {
                let table = parser.table_name()?;
                parser.expect_word("COMPUTE")?;
                parser.expect_word("STATISTICS")?;
                parser.remainder();
                Ok(Command::Analyze { table })
            },
            "USE" => |parser| {
                parser.skip_if_name_follows(&NAMESPACE);
                Ok(Command::Use { database: parser.path()? })
            },
            _ if UNSUPPORTED.contains(&keyword.as_str()) => {
                return Err(self.unsupported(&format!("{keyword} statements")));
            }
            _ => return Err(self.unexpected("a statement")),
        };
        self.advance();
        rule(self)
    }

    pub fn eat_namespace(&mut self) -> bool {
        self.eat_any_word(&NAMESPACE)
    }

    fn skip_if_name_follows(&mut self, keywords: &[&str]) -> bool {
        self.name_at(1) && self.eat_any_word(keywords)
    }

    fn table_name(&mut self) -> Result<Path> {
        self.expect_word("TABLE")?;
        self.path()
    }

    /// The text from here to the semicolons that end the statement.
    fn remainder(&mut self) -> &str {
        let kept = self.tokens.iter().rposition(|token| !matches!(token.kind, Kind::Semicolon | Kind::End));
        let Some(last) = kept.filter(|last| *last >= self.position) else { return "" };
        let text = &self.text[self.tokens[self.position].start..self.tokens[last].end];
        self.position = last + 1;
        text
    }

    fn set(&mut self) -> Result<Command> {
        if self.eat_words(&["TIME", "ZONE"]) {
            return Ok(if self.eat_word("LOCAL") {
                Command::SetLocalTimeZone
            } else if self.at_word("INTERVAL") {
                Command::SetTimeZoneOffset(self.primary()?)
            } else {
                Command::Set { key: Some("spark.sql.session.timeZone".into()), value: Some(self.string()?) }
            });
        }
        if self.any_word_at(0, &["VAR", "VARIABLE"]) && self.name_at(1) {
            return Err(self.unsupported("session variables"));
        }
        let start = self.span();
        let text = self.remainder();
        if text.is_empty() || text == "-v" {
            return Ok(Command::Set { key: None, value: None });
        }
        let (key, value) = text.split_once('=').map_or((text, None), |(key, value)| (key, Some(unquoted(value))));
        let is_plain = key.trim().chars().all(|letter| letter.is_ascii_alphanumeric() || "_.:".contains(letter));
        if key.is_empty() || !(is_plain || key.starts_with('`')) {
            let message = "Expected SET, SET key or SET key=value. Put a key with special characters in backticks.";
            return Err(Error::new("INVALID_SET_SYNTAX", message).at(start));
        }
        Ok(Command::Set { key: Some(unquoted(key)), value })
    }

    fn cache(&mut self) -> Result<Command> {
        let lazy = self.eat_word("LAZY");
        let name = self.table_name()?;
        self.after(&["OPTIONS"], Self::options)?;
        let has_query = self.eat_word("AS") || !self.at_statement_end();
        Ok(Command::Cache { name, lazy, query: self.optional(has_query, Self::query)? })
    }

    fn explain(&mut self) -> Result<Command> {
        const MODES: [(&str, ExplainMode); 5] = [
            ("EXTENDED", ExplainMode::Extended),
            ("CODEGEN", ExplainMode::Codegen),
            ("COST", ExplainMode::Cost),
            ("FORMATTED", ExplainMode::Formatted),
            ("ANALYZE", ExplainMode::Analyze),
        ];
        let mode =
            MODES.into_iter().find(|(word, _)| self.eat_word(word)).map_or(ExplainMode::Simple, |(_, mode)| mode);
        if self.at_word("EXPLAIN") {
            return Err(self.unsupported("EXPLAIN of EXPLAIN"));
        }
        Ok(Command::Explain { mode, statement: self.statement()? })
    }

    fn show(&mut self) -> Result<Command> {
        if self.eat_word("TABLES") {
            Ok(Command::ShowTables { database: self.source()?, pattern: self.pattern()? })
        } else if self.eat_word("VIEWS") {
            Ok(Command::ShowViews { database: self.source()?, pattern: self.pattern()? })
        } else if self.eat_any_word(&["DATABASES", "SCHEMAS", "NAMESPACES"]) {
            self.source()?;
            Ok(Command::ShowDatabases { pattern: self.pattern()? })
        } else if self.eat_word("FUNCTIONS")
            || ["ALL", "SYSTEM"].iter().any(|scope| self.eat_words(&[scope, "FUNCTIONS"]))
        {
            self.source()?;
            Ok(Command::ShowFunctions { pattern: self.pattern()? })
        } else if self.eat_word("COLUMNS") {
            let table = self.source()?.ok_or_else(|| self.unexpected("FROM or IN"))?;
            let database = self.source()?.filter(|_| table.len() == 1).unwrap_or_default();
            Ok(Command::ShowColumns { table: [database, table].concat() })
        } else if self.eat_word("PARTITIONS") {
            Ok(Command::ShowPartitions { table: self.path()? })
        } else if self.eat_word("CREATE") {
            Ok(Command::ShowCreateTable { table: self.table_name()? })
        } else if self.at(Kind::Word) {
            Err(self.unsupported(&format!("SHOW {}", self.text_at(0))))
        } else {
            Err(self.unexpected("what to show"))
        }
    }

    fn source(&mut self) -> Result<Option<Path>> {
        let present = self.eat_any_word(&["FROM", "IN"]);
        self.optional(present, Self::path)
    }

    fn pattern(&mut self) -> Result<Option<String>> {
        self.eat_word("LIKE");
        if self.name_at(0) {
            return Ok(Some(self.identifier()?.to_string()));
        }
        self.optional(!self.at_statement_end(), Self::string)
    }

    fn describe(&mut self) -> Result<Command> {
        if self.at_word("FUNCTION") && !self.boundary_at(1) {
            self.advance();
            if !self.boundary_at(1) {
                self.eat_word("EXTENDED");
            }
            let name: Name = self.advance().trim_matches(['`', '\'', '"']).to_lowercase().into();
            return Ok(Command::DescribeFunction { name });
        }
        if self.any_word_at(0, &NAMESPACE) && self.name_at(1) {
            return Err(self.unsupported("DESCRIBE DATABASE"));
        }
        if (!self.boundary_at(1) && self.eat_word("QUERY")) || (self.query_at(0) && !self.at_word("TABLE")) {
            return Ok(Command::DescribeQuery(self.query()?));
        }
        self.skip_if_name_follows(&["TABLE"]);
        let extended = self.skip_if_name_follows(&["EXTENDED", "FORMATTED"]);
        let table = self.path()?;
        Ok(Command::DescribeTable { table, extended, column: self.optional(self.name_at(0), Self::path)? })
    }

    fn insert(&mut self, query: impl FnOnce(&mut Self) -> Result<Plan>) -> Result<Command> {
        let overwrite = self.eat_word("OVERWRITE");
        if !overwrite {
            self.expect_word("INTO")?;
        } else if self.eat_word("DIRECTORY") || self.eat_words(&["LOCAL", "DIRECTORY"]) {
            let path = self.optional(self.at(Kind::String), Self::string)?;
            self.expect_word("USING")?;
            let format = self.format()?;
            let mut options = self.after(&["OPTIONS"], Self::options)?.unwrap_or_default();
            options.extend(path.map(|path| ("path".into(), path)));
            return Ok(Command::InsertDirectory { format, options, query: query(self)? });
        }
        self.skip_if_name_follows(&["TABLE"]);
        let table = self.path()?;
        let start = self.span();
        let partition = self.after(&["PARTITION"], |parser| {
            parser.tuple(|parser| {
                let name = parser.identifier()?;
                let has_value = parser.eat(Kind::Equal);
                Ok((name, parser.optional(has_value, Self::primary)?))
            })
        })?;
        if self.at_words(&["IF", "NOT", "EXISTS"]) || self.at_word("REPLACE") {
            return Err(error!("UNSUPPORTED_FEATURE", "Sinter does not support conditional inserts.").at(start));
        }
        let by_name = self.eat_words(&["BY", "NAME"]);
        let columns = self.optional_names()?;
        let query = query(self)?;
        Ok(Command::Insert(Insert {
            table,
            overwrite,
            partition: partition.unwrap_or_default(),
            columns,
            by_name,
            query,
        }))
    }
}

fn unquoted(text: &str) -> String {
    let text = text.trim();
    text.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')).unwrap_or(text).to_owned()
}
