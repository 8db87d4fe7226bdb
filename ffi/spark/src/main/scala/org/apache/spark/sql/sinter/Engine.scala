package org.apache.spark.sql.sinter

import scala.jdk.CollectionConverters._
import scala.util.Try
import scala.util.control.NoStackTrace

import dev.sinter.{SparkThrowable => EngineError}
import dev.sinter.internal.{Loader, Native, Wire}

import org.apache.spark.{QueryContext, SparkException}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/** Why an operator stays in Spark. */
private final case class Unsupported(reason: String) extends Exception(reason) with NoStackTrace

/** Requests to the native library. `ffi/c/src/jni/spark/mod.rs` is the other end. */
object Engine {

  /** Of the plans and requests. */
  private[sinter] val Version = 1

  private[sinter] type Settings = Seq[(String, String)]

  /** Settings that have had their effect before there is a physical plan. */
  private val SettledByPlanning = Seq(
    "ansi.",
    "charAsVarchar",
    "crossJoin.",
    "globalTempDatabase",
    "groupBy",
    "lateralColumnAlias.",
    "orderByOrdinal",
    "parser.",
    "parquet.mergeSchema",
    "preserveCharVarcharTypeInfo",
    "retainGroupColumns",
    "sources.",
    "storeAssignmentPolicy",
    "legacy.ctePrecedencePolicy",
    "legacy.createHiveTableByDefault",
    "legacy.allowNonEmptyLocationInCTAS",
    "parquet.datetimeRebaseModeInWrite",
    "parquet.int96RebaseModeInWrite"
  ).map("spark.sql." + _)

  def load(): Unit = Loader.load()

  /** Those that differ from Spark's defaults. The engine refuses any that would change its answers. */
  private[sinter] def settings(conf: SQLConf): Settings = {
    val defaults = new SQLConf
    val changed = conf.getAllConfs.filter { case (key, value) =>
      key.startsWith("spark.sql.") && !SettledByPlanning.exists(key.startsWith) &&
      Try(defaults.getConfString(key)).toOption.exists(!value.equalsIgnoreCase(_))
    }
    (changed + (SQLConf.SESSION_LOCAL_TIMEZONE.key -> conf.sessionLocalTimeZone)).toSeq
  }

  /** Throws [[Unsupported]] unless the engine can run `plan`. */
  private[sinter] def check(settings: Settings, plan: Term): Unit =
    try send("check", Seq(Version, settings, plan))
    catch {
      case error: Exception with EngineError =>
        throw Unsupported(error.getMessage.replaceFirst("^\\[UNSUPPORTED_FEATURE] ", ""))
    }

  private[sinter] def bytes(operation: String, arguments: Any*): Array[Byte] =
    try send(operation, arguments)
    catch { case error: Exception with EngineError => throw asSparks(error) }

  private[sinter] def call(operation: String, arguments: Any*): Any = decode(bytes(operation, arguments: _*))

  private[sinter] def free(handle: Long): Unit = Native.library("free", Long.box(handle))

  private[sinter] def encode(value: Any): Array[Byte] = Wire.encode(toWire(value))

  /** Gives nulls, longs, strings and sequences. */
  private[sinter] def decode(bytes: Array[Byte]): Any = {
    def fromWire(value: Any): Any = value match {
      case items: java.util.List[_] => items.asScala.map(fromWire).toSeq
      case other => other
    }
    fromWire(Wire.decode(bytes))
  }

  private def send(operation: String, arguments: Seq[Any]): Array[Byte] =
    Native.send(null, null, "spark." + operation, arguments.map(toWire).toArray).asInstanceOf[Array[Byte]]

  private def toWire(value: Any): AnyRef = value match {
    case dataType: DataType => toWire(describe(dataType))
    case Term(parts @ _*) => toWire(parts)
    case items: Seq[_] => items.map(toWire).asJava
    case (first, second) => toWire(Seq(first, second))
    case option: Option[_] => option.map(toWire).orNull
    case other => other.asInstanceOf[AnyRef]
  }

  /** Any part may be NULL, since Spark does not enforce what its types say of that. */
  private def describe(dataType: DataType): Seq[Any] = dataType match {
    case ArrayType(element, _) => Seq("array", element, true)
    case MapType(key, value, _) => Seq("map", key, value, true)
    case StructType(fields) => Seq("struct", fields.toSeq.map(field => Term(field.name, field.dataType, true)))
    case decimal: DecimalType if decimal.scale >= 0 => Seq(decimal.catalogString)
    case NullType | BooleanType | ByteType | ShortType | IntegerType | LongType | FloatType | DoubleType | StringType |
        BinaryType | DateType | TimestampType | TimestampNTZType | CalendarIntervalType | _: YearMonthIntervalType |
        _: DayTimeIntervalType =>
      Seq(dataType.catalogString)
    case _ => throw Unsupported(s"Sinter does not support the type ${dataType.sql}.")
  }

  /** The binding's exceptions are named as Spark's, but go by the condition alone. */
  private def className(error: Exception): String = error.getMessage match {
    case s"[CAST_INVALID_INPUT]$_ cast to $target because$_" if target.matches("\"(DATE|TIMESTAMP).*") =>
      "SparkDateTimeException"
    case s"[CAST_INVALID_INPUT]$_ cast to $target because$_" if target == "\"BOOLEAN\"" => "SparkRuntimeException"
    case s"[SCALAR_SUBQUERY_TOO_MANY_ROWS]$_" => "SparkRuntimeException"
    case _ => error.getClass.getName.stripPrefix("dev.sinter.")
  }

  /** Spark's constructors that take a finished message are private. */
  private def asSparks(error: Exception with EngineError): Throwable = {
    if (error.getCause != null) return error.getCause
    val (message, condition) = (error.getMessage, Option(error.getCondition))
    val (noParameters, noContext) = (Map.empty[String, String], Array.empty[QueryContext])
    val exact = Try {
      val constructors = Class.forName("org.apache.spark." + className(error)).getDeclaredConstructors
      val constructor = constructors.filter(_.getParameterTypes.lift(1).contains(classOf[Option[_]])).head
      val parameters = constructor.getGenericParameterTypes.map(_.getTypeName).toSeq
      val arguments = parameters.zipWithIndex.map {
        case (_, 0) => message
        case (name, at) if at == parameters.indexOf("scala.Option<java.lang.String>") => condition
        case (name, _) if name.startsWith("scala.Option") => None
        case (name, _) => if (name.endsWith("[]")) noContext else noParameters
      }
      constructor.setAccessible(true)
      constructor.newInstance(arguments: _*).asInstanceOf[Throwable]
    }
    exact.getOrElse(new SparkException(message, null, condition, noParameters, noContext))
  }
}
