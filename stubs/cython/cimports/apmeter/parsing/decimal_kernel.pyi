from apmeter.parsing.decimal_kernel import read_decimal as read_decimal
from apmeter.parsing.decimal_kernel import read_decimals as read_decimals
