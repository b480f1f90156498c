"""Which transport carries each model's calls."""

from dataclasses import dataclass

from fleetaudit.gateway.calls import Reply, Request, Transport
from fleetaudit.gateway.programs import Programs
from fleetaudit.gateway.wire import Wire
from fleetaudit.settings import Settings


@dataclass(frozen=True)
class Router:
    wire: Wire
    programs: Programs

    async def send(self, request: Request) -> Reply:
        return await (self.programs if request.model.program else self.wire).send(request)


def transport_for(settings: Settings) -> Transport:
    return Router(Wire(settings.timeout), Programs(settings.timeout))
