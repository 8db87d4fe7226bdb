//! Data types and the fields of schemas.

use sinter_core::{DataType, DayTimeField, Error, Field, MAX_PRECISION, Result, YearMonthField, bail, error};

use super::cursor::Parser;
use super::lexer::Kind;

/// Code that walks a type recurses without growing its stack.
pub(crate) const MAX_TYPE_DEPTH: usize = 200;

const YEAR_MONTH: [(&str, YearMonthField); 2] = [("YEAR", YearMonthField::Year), ("MONTH", YearMonthField::Month)];
const DAY_TIME: [(&str, DayTimeField); 4] = [
    ("DAY", DayTimeField::Day),
    ("HOUR", DayTimeField::Hour),
    ("MINUTE", DayTimeField::Minute),
    ("SECOND", DayTimeField::Second),
];

impl Parser<'_> {
    pub fn data_type(&mut self) -> Result<DataType> {
        self.type_within(0)
    }

    /// `name [:] type [NOT NULL] [COMMENT '…']`
    pub fn field(&mut self, depth: usize) -> Result<Field> {
        let name = self.name()?;
        self.eat(Kind::Colon);
        let data_type = self.type_within(depth)?;
        let nullable = !self.eat_words(&["NOT", "NULL"]);
        self.after(&["COMMENT"], Self::string)?;
        Ok(Field { name, data_type, nullable })
    }

    fn type_within(&mut self, depth: usize) -> Result<DataType> {
        let start = self.span();
        if !self.name_at(0) {
            return Err(self.unexpected("a data type"));
        }
        let name = self.advance().trim_matches('`').to_ascii_uppercase();
        let data_type = match name.as_str() {
            "ARRAY" | "MAP" | "STRUCT" if depth == MAX_TYPE_DEPTH => {
                Err(error!("FAILED_TO_PARSE_TOO_COMPLEX", "The type nests more than {MAX_TYPE_DEPTH} levels deep."))
            }
            "ARRAY" | "MAP" | "STRUCT" => self.nested(|parser| parser.nested_type(&name, depth + 1)),
            "INTERVAL" => self.interval_type(),
            "TIMESTAMP" if self.eat_words(&["WITHOUT", "TIME", "ZONE"]) => Ok(DataType::TimestampNtz),
            "TIMESTAMP" if self.eat_words(&["WITH", "LOCAL", "TIME", "ZONE"]) => Ok(DataType::Timestamp),
            _ => {
                let sizes = self.optional(self.at(Kind::Open), |parser| parser.tuple(Self::plain_number))?;
                flat_type(&name, &sizes.unwrap_or_default())
            }
        };
        self.collation()?;
        data_type.map_err(|error| error.at(self.since(start)))
    }

    /// Takes a `COLLATE` clause that names the default collation.
    pub fn collation(&mut self) -> Result<bool> {
        let found = self.at_word("COLLATE") && self.name_at(1);
        if found && !self.eat_words(&["COLLATE", "UTF8_BINARY"]) {
            return Err(self.unsupported("collations"));
        }
        Ok(found)
    }

    fn nested_type(&mut self, name: &str, depth: usize) -> Result<DataType> {
        if name == "STRUCT" && self.eat(Kind::NotEqual) {
            return Ok(DataType::Struct([].into()));
        }
        if !self.eat(Kind::Less) {
            bail!("INCOMPLETE_TYPE_DEFINITION", "The type {name} must list its parts in angle brackets.");
        }
        let data_type = match name {
            "ARRAY" => DataType::array(self.type_within(depth)?, true),
            "MAP" => {
                let key = self.type_within(depth)?;
                self.expect(Kind::Comma)?;
                DataType::map(key, self.type_within(depth)?, true)
            }
            _ if self.name_at(0) => DataType::Struct(self.list(|parser| parser.field(depth))?.into()),
            _ => DataType::Struct([].into()),
        };
        self.closing_angle()?;
        Ok(data_type)
    }

    /// Takes one `>`, which may be the start of a longer token.
    fn closing_angle(&mut self) -> Result<()> {
        let remainder = match self.peek(0) {
            Kind::ShiftRightUnsigned => Kind::ShiftRight,
            Kind::ShiftRight => Kind::Greater,
            Kind::GreaterOrEqual => Kind::Equal,
            _ => return self.expect(Kind::Greater),
        };
        let token = &mut self.tokens[self.position];
        token.kind = remainder;
        token.start += 1;
        Ok(())
    }

    fn interval_type(&mut self) -> Result<DataType> {
        if let Some((first, last)) = self.interval_fields(&YEAR_MONTH)? {
            return Ok(DataType::YearMonthInterval(first, last));
        }
        let fields = self.interval_fields(&DAY_TIME)?;
        Ok(fields.map_or(DataType::CalendarInterval, |(first, last)| DataType::DayTimeInterval(first, last)))
    }

    fn interval_fields<F: Copy>(&mut self, fields: &[(&str, F)]) -> Result<Option<(F, F)>> {
        let Some(index) = fields.iter().position(|(word, _)| self.eat_word(word)) else { return Ok(None) };
        let first = fields[index].1;
        if !self.eat_word("TO") {
            return Ok(Some((first, first)));
        }
        match fields[index + 1..].iter().find(|(word, _)| self.eat_word(word)) {
            Some((_, last)) => Ok(Some((first, *last))),
            None => Err(self.unexpected("a smaller unit")),
        }
    }
}

fn flat_type(name: &str, sizes: &[u32]) -> Result<DataType> {
    Ok(match (name, sizes) {
        ("BOOLEAN", []) => DataType::Boolean,
        ("TINYINT" | "BYTE", []) => DataType::Byte,
        ("SMALLINT" | "SHORT", []) => DataType::Short,
        ("INT" | "INTEGER", []) => DataType::Int,
        ("BIGINT" | "LONG", []) => DataType::Long,
        ("FLOAT" | "REAL", []) => DataType::Float,
        ("DOUBLE", []) => DataType::Double,
        ("DATE", []) => DataType::Date,
        ("TIMESTAMP" | "TIMESTAMP_LTZ", []) => DataType::Timestamp,
        ("TIMESTAMP_NTZ", []) => DataType::TimestampNtz,
        ("STRING", []) => DataType::String,
        ("BINARY", []) => DataType::Binary,
        ("VOID", []) => DataType::Null,
        ("CHAR" | "CHARACTER", [length]) => DataType::Char(*length),
        ("VARCHAR", [length]) => DataType::Varchar(*length),
        ("CHAR" | "CHARACTER" | "VARCHAR", []) => {
            bail!("DATATYPE_MISSING_SIZE", "The type {name} requires a length, as in {name}(10).")
        }
        ("DECIMAL" | "DEC" | "NUMERIC", [] | [_] | [_, _]) => {
            let (precision, scale) = (*sizes.first().unwrap_or(&10), *sizes.get(1).unwrap_or(&0));
            if precision > MAX_PRECISION.into() {
                bail!(
                    "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION",
                    "Decimal precision {precision} exceeds max precision 38."
                );
            }
            if scale > precision {
                bail!("UNSUPPORTED_DATATYPE", "Decimal scale {scale} cannot be greater than precision {precision}.");
            }
            DataType::Decimal(precision as u8, scale as u8)
        }
        ("VARIANT" | "TIME" | "GEOMETRY" | "GEOGRAPHY", _) => {
            return Err(Error::unsupported(format!("the {name} type")));
        }
        _ => bail!("UNSUPPORTED_DATATYPE", "Unsupported data type \"{name}\"."),
    })
}
