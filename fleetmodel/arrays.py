"""The array types of the whole project. Pydantic lets them through, so a dataclass of arrays can be archived."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

IS_ARRAY = GetPydanticSchema(lambda _type, _handler: core_schema.is_instance_schema(np.ndarray))

Array = Annotated[NDArray[np.float64], IS_ARRAY]
Integers = Annotated[NDArray[np.int64], IS_ARRAY]
Mask = Annotated[NDArray[np.bool_], IS_ARRAY]
