//! Converts constants of non-nested types to and from Arrow.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, BinaryArray, BinaryViewArray, BooleanArray, FixedSizeBinaryArray,
    LargeBinaryArray, LargeStringArray, NullArray, PrimitiveArray, StringArray, StringViewArray,
};
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

use super::Constant;
use crate::limits::VALUE_STREAM_BYTES;

const NANOS_PER_DAY: i128 = 86_400_000_000_000;
const INTERVAL_PARTS: [&str; 3] = ["months", "days", "nanoseconds"];

/// Calls `$apply!` with the Arrow primitive type for `$data_type`, if that is stored as one
/// integer. For any other type, the enclosing function returns `None`.
macro_rules! by_integer_type {
    ($data_type:expr, $apply:ident) => {
        match $data_type {
            DataType::Int8 => $apply!(Int8Type),
            DataType::Int16 => $apply!(Int16Type),
            DataType::Int32 => $apply!(Int32Type),
            DataType::Int64 => $apply!(Int64Type),
            DataType::UInt8 => $apply!(UInt8Type),
            DataType::UInt16 => $apply!(UInt16Type),
            DataType::UInt32 => $apply!(UInt32Type),
            DataType::UInt64 => $apply!(UInt64Type),
            DataType::Decimal32(..) => $apply!(Decimal32Type),
            DataType::Decimal64(..) => $apply!(Decimal64Type),
            DataType::Decimal128(..) => $apply!(Decimal128Type),
            DataType::Date32 => $apply!(Date32Type),
            DataType::Date64 => $apply!(Date64Type),
            DataType::Time32(TimeUnit::Second) => $apply!(Time32SecondType),
            DataType::Time32(TimeUnit::Millisecond) => $apply!(Time32MillisecondType),
            DataType::Time64(TimeUnit::Microsecond) => $apply!(Time64MicrosecondType),
            DataType::Time64(TimeUnit::Nanosecond) => $apply!(Time64NanosecondType),
            DataType::Timestamp(TimeUnit::Second, _) => $apply!(TimestampSecondType),
            DataType::Timestamp(TimeUnit::Millisecond, _) => $apply!(TimestampMillisecondType),
            DataType::Timestamp(TimeUnit::Microsecond, _) => $apply!(TimestampMicrosecondType),
            DataType::Timestamp(TimeUnit::Nanosecond, _) => $apply!(TimestampNanosecondType),
            _ => return None,
        }
    };
}

/// Reads the value at `row`, which must not be null. Returns `None` for an unsupported type.
pub(super) fn read(array: &dyn Array, row: usize) -> Option<Constant> {
    let text = |text: &str| Constant::Text(text.to_owned());
    let binary = |bytes: &[u8]| Constant::Text(hex::encode(bytes));
    macro_rules! integer {
        ($type:ty) => {
            i128::from(array.as_primitive::<$type>().value(row))
        };
    }
    Some(match array.data_type() {
        DataType::Boolean => Constant::Bool(array.as_boolean().value(row)),
        DataType::Float32 => {
            // Convert through text, so that 0.1 does not become 0.10000000149.
            Constant::Float(
                array.as_primitive::<Float32Type>().value(row).to_string().parse().ok()?,
            )
        }
        DataType::Float64 => Constant::Float(array.as_primitive::<Float64Type>().value(row)),
        DataType::Utf8 => text(array.as_string::<i32>().value(row)),
        DataType::LargeUtf8 => text(array.as_string::<i64>().value(row)),
        DataType::Utf8View => text(array.as_string_view().value(row)),
        DataType::Binary => binary(array.as_binary::<i32>().value(row)),
        DataType::LargeBinary => binary(array.as_binary::<i64>().value(row)),
        DataType::BinaryView => binary(array.as_binary_view().value(row)),
        DataType::FixedSizeBinary(_) => binary(array.as_fixed_size_binary().value(row)),
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            let value = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
            let parts = [value.months.into(), value.days.into(), value.nanoseconds.into()];
            let names = INTERVAL_PARTS.map(str::to_owned);
            Constant::Struct(names.into_iter().zip(parts.map(Constant::Int)).collect())
        }
        other => from_integer(by_integer_type!(other, integer), other)?,
    })
}

/// The values as an array, or `None` if one does not fit the type.
pub(super) fn array(values: &[&Constant], data_type: &DataType) -> Option<ArrayRef> {
    let texts = || each(values, text);
    let binaries = || each(values, |value| hex::decode(text(value)?).ok());
    macro_rules! integers {
        ($type:ty) => {{
            let integers = each(values, |value| to_integer(value, data_type)?.try_into().ok())?;
            Arc::new(PrimitiveArray::<$type>::from_iter(integers).with_data_type(data_type.clone()))
        }};
    }
    Some(match data_type {
        DataType::Null => Arc::new(NullArray::new(each(values, |_| None::<()>)?.len())),
        DataType::Boolean => Arc::new(BooleanArray::from(each(values, |value| match value {
            Constant::Bool(flag) => Some(*flag),
            _ => None,
        })?)),
        DataType::Float32 => {
            let fits = |wide: &f64| (*wide as f32).is_finite() == wide.is_finite();
            let floats = each(values, |value| Some(float(value).filter(fits)? as f32))?;
            Arc::new(PrimitiveArray::<Float32Type>::from(floats))
        }
        DataType::Float64 => Arc::new(PrimitiveArray::<Float64Type>::from(each(values, float)?)),
        DataType::Utf8 => Arc::new(StringArray::from(texts()?)),
        DataType::LargeUtf8 => Arc::new(LargeStringArray::from(texts()?)),
        DataType::Utf8View => Arc::new(StringViewArray::from(texts()?)),
        DataType::Binary => Arc::new(BinaryArray::from_iter(binaries()?)),
        DataType::LargeBinary => Arc::new(LargeBinaryArray::from_iter(binaries()?)),
        DataType::BinaryView => Arc::new(BinaryViewArray::from_iter(binaries()?)),
        &DataType::FixedSizeBinary(size @ 1..)
            if values.len().saturating_mul(size as usize) <= VALUE_STREAM_BYTES =>
        {
            let binaries = binaries()?.into_iter();
            Arc::new(FixedSizeBinaryArray::try_from_sparse_iter_with_size(binaries, size).ok()?)
        }
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            Arc::new(PrimitiveArray::<IntervalMonthDayNanoType>::from(each(values, interval)?))
        }
        other => by_integer_type!(other, integers),
    })
}

/// Converts each value and keeps nulls as `None`. Returns `None` if any conversion fails.
fn each<'a, T>(
    values: &[&'a Constant],
    convert: impl Fn(&'a Constant) -> Option<T>,
) -> Option<Vec<Option<T>>> {
    let nullable = |value: &&'a Constant| match value {
        Constant::Null => Some(None),
        value => convert(value).map(Some),
    };
    values.iter().map(nullable).collect()
}

fn text(value: &Constant) -> Option<&str> {
    match value {
        Constant::Text(text) => Some(text),
        _ => None,
    }
}

fn float(value: &Constant) -> Option<f64> {
    match *value {
        Constant::Float(number) => Some(number),
        Constant::Int(number) => Some(number as f64),
        _ => None,
    }
}

fn interval(value: &Constant) -> Option<IntervalMonthDayNano> {
    let Constant::Struct(members) = value else { return None };
    let [months, days, nanoseconds] = INTERVAL_PARTS.map(|name| match value.member(name) {
        Constant::Int(number) => Some(*number),
        other => (*other == Constant::Null).then_some(0),
    });
    members.iter().all(|(name, _)| INTERVAL_PARTS.contains(&name.as_str())).then_some(())?;
    let (months, days) = (months?.try_into().ok()?, days?.try_into().ok()?);
    Some(IntervalMonthDayNano::new(months, days, nanoseconds?.try_into().ok()?))
}

/// The number of nanoseconds in one unit of a date, time or timestamp type.
fn nanos_per_step(data_type: &DataType) -> Option<i128> {
    let unit = match data_type {
        DataType::Date32 => return Some(NANOS_PER_DAY),
        DataType::Date64 => &TimeUnit::Millisecond,
        DataType::Time32(unit) | DataType::Time64(unit) | DataType::Timestamp(unit, _) => unit,
        _ => return None,
    };
    Some(match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    })
}

fn precision_and_scale(data_type: &DataType) -> Option<(u8, i8)> {
    match *data_type {
        DataType::Decimal32(precision, scale)
        | DataType::Decimal64(precision, scale)
        | DataType::Decimal128(precision, scale) => Some((precision, scale)),
        _ => None,
    }
}

/// Converts the integer that Arrow stores to a constant. A date or time that cannot be formatted,
/// such as DuckDB's `infinity`, stays an integer.
fn from_integer(number: i128, data_type: &DataType) -> Option<Constant> {
    if let Some((precision, scale)) = precision_and_scale(data_type) {
        let text = || Decimal128Type::format_decimal(number, precision, scale);
        return (scale >= 0).then(|| Constant::Text(text()));
    }
    let text = nanos_per_step(data_type).and_then(|step| {
        let nanos = number * step;
        let seconds = nanos.div_euclid(1_000_000_000).try_into().ok()?;
        let moment = DateTime::from_timestamp(seconds, nanos.rem_euclid(1_000_000_000) as u32)?;
        let text = Constant::Text(match data_type {
            DataType::Date32 | DataType::Date64 => moment.date_naive().to_string(),
            DataType::Timestamp(..) => moment.naive_utc().to_string(),
            _ => moment.time().to_string(),
        });
        (to_integer(&text, data_type) == Some(number)).then_some(text)
    });
    Some(text.unwrap_or(Constant::Int(number)))
}

fn to_integer(value: &Constant, data_type: &DataType) -> Option<i128> {
    if let Some((precision, scale)) = precision_and_scale(data_type) {
        let digits = match value {
            Constant::Int(number) => number.to_string(),
            Constant::Float(number) => number.to_string(),
            other => text(other)?.to_owned(),
        };
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let (fraction, scale) = (fraction.trim_end_matches('0'), usize::try_from(scale).ok()?);
        let number: i128 = format!("{whole}{fraction:0<scale$}").parse().ok()?;
        let fits = number.unsigned_abs() < 10u128.checked_pow(precision.into())?;
        return (fits && fraction.len() <= scale && digits.contains(|c: char| c.is_ascii_digit()))
            .then_some(number);
    }
    let (text, step) = match (value, nanos_per_step(data_type)) {
        (Constant::Int(number), _) => return Some(*number),
        (Constant::Text(text), Some(step)) => (text, step),
        (Constant::Text(digits), None) => return digits.parse().ok(),
        _ => return None,
    };
    let moment = match data_type {
        DataType::Time32(_) | DataType::Time64(_) => {
            DateTime::UNIX_EPOCH.date_naive().and_time(text.parse().ok()?)
        }
        _ => (text.replacen(' ', "T", 1).parse::<NaiveDateTime>())
            .or_else(|_| text.parse::<NaiveDate>().map(|date| date.and_time(NaiveTime::MIN)))
            .ok()?,
    };
    let moment = moment.and_utc();
    let nanos = i128::from(moment.timestamp()) * 1_000_000_000
        + i128::from(moment.timestamp_subsec_nanos());
    (nanos % step == 0).then_some(nanos / step)
}
