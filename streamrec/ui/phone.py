"""The only server that is open to the network: HTTPS for phones, which can only send frames.

Browsers give sensors and cameras only to a secure page, so this server has a self-signed
certificate, which the user accepts once. Safari does not extend that acceptance to WebSockets, so
frames come as POST requests. Every path begins with a secret that only the QR code holds.
"""

import asyncio
import datetime
import ipaddress
import secrets
import ssl
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import ifaddr
import msgspec
import segno
from aiohttp import web
from aiohttp.typedefs import Handler
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from streamrec.errors import StreamrecError
from streamrec.ui import guard
from streamrec.ui.mediapipe import MediaPipe
from streamrec.ui.phone_names import PhoneNames
from streamrec.ui.phone_signs import PhoneSigns, reverse_acceleration

# A phone is known by a cookie. The port changes with each code, and a page's own storage with it.
COOKIE = "streamrec-phone"
COOKIE_S = 400 * 86_400  # the longest that browsers allow; each visit renews it
_VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vbox", "utun", "tun", "wg", "tailscale")


class FrameBatch(msgspec.Struct):
    sender: str  # the page's own identifier, for a browser that keeps no cookies
    frames: list[dict[str, object]]
    apple: bool = False  # its acceleration has the opposite sign; see `phone_signs`


class Invitation(msgspec.Struct):
    url: str  # which the phone opens
    code: str  # the URL as a QR code, in a data URI
    address: str  # the IP address in the URL
    addresses: list[str]  # all that the user may choose from


def home_addresses() -> list[str]:
    """This machine's addresses on private networks, with the likeliest home network first."""
    found = [
        (adapter.nice_name.lower().startswith(_VIRTUAL), not ip.ip.startswith("192.168."), ip.ip)
        for adapter in ifaddr.get_adapters()
        for ip in adapter.ips
        if isinstance(ip.ip, str)
        and (address := ipaddress.ip_address(ip.ip)).is_private
        and not (address.is_loopback or address.is_link_local)
    ]
    return [address for *_, address in sorted(found)]


class PhoneServer:
    def __init__(
        self, send: Callable[[bytes], None], mediapipe: MediaPipe, address: str | None
    ) -> None:
        self._send, self._mediapipe, self._given = send, mediapipe, address
        self._runner: web.AppRunner | None = None
        self.invitation: Invitation | None = None

    async def open(self, address: str | None, data: Path, model: Path | None = None) -> Invitation:
        """Start listening, unless it listens there already. A new address ends the old invitation.

        `data` is the daemon's data folder, which remembers the phones' names. `model` is the
        file that the daemon was started with, if any.
        """
        if self.invitation and address in (None, self.invitation.address):
            return self.invitation
        addresses = [self._given] if self._given else home_addresses()
        if not addresses or address not in (None, *addresses):
            raise StreamrecError(
                "this computer is not on a home network. Join the phone's Wi-Fi or its hotspot, "
                "or name an address with --phone-address"
            )
        names, signs = PhoneNames(data), PhoneSigns(data, model)
        await asyncio.to_thread(signs.are_native)  # so that the first frames need not wait
        await self.close()
        address, secret = address or addresses[0], secrets.token_urlsafe(16)
        self._runner = web.AppRunner(
            self._app(secret, names, signs), access_log=None, shutdown_timeout=0.5
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, address, 0, ssl_context=_self_signed(address)).start()
        url = f"https://{address}:{self._runner.addresses[0][1]}/{secret}/"
        code = segno.make(url).svg_data_uri(light="white", omitsize=True)
        self.invitation = Invitation(url, code, address, addresses)
        return self.invitation

    async def close(self) -> None:
        runner, self._runner, self.invitation = self._runner, None, None
        if runner:
            await runner.cleanup()

    def _app(self, secret: str, names: PhoneNames, signs: PhoneSigns) -> web.Application:
        @web.middleware
        async def invited(request: web.Request, handler: Handler) -> web.StreamResponse:
            given = request.match_info.get("secret", "").encode(errors="replace")
            if not secrets.compare_digest(given, secret.encode()):
                raise web.HTTPNotFound(text="This code is no longer valid. Scan the new one.")
            return await handler(request)

        async def page(request: web.Request) -> web.FileResponse:
            response = guard.static("phone.html")
            device = request.cookies.get(COOKIE) or secrets.token_urlsafe(16)
            response.set_cookie(
                COOKIE, device, max_age=COOKIE_S, secure=True, httponly=True, samesite="Lax"
            )
            return response

        async def file(request: web.Request) -> web.FileResponse:
            return guard.static(request.match_info["file"])

        app = web.Application(middlewares=[invited, guard.answering])
        app.add_routes(
            [
                web.get("/{secret}/", page),
                web.get("/{secret}/{file}", file),
                web.post("/{secret}/frames", partial(self._receive, names, signs)),
                *self._mediapipe.routes("/{secret}"),
            ]
        )
        return app

    async def _receive(
        self, names: PhoneNames, signs: PhoneSigns, request: web.Request
    ) -> web.Response:
        batch = msgspec.json.decode(await request.read(), type=FrameBatch)
        stream = names.of(request.cookies.get(COOKIE) or batch.sender)
        native = await asyncio.to_thread(signs.are_native)
        frames = (
            map(reverse_acceleration, batch.frames) if batch.apple and not native else batch.frames
        )
        for frame in frames:  # the server names the stream, so a phone cannot pose as another
            self._send(msgspec.json.encode(frame | {"stream": stream}))
        return guard.answer({"stream": stream, "native_signs": native})


def _self_signed(address: str) -> ssl.SSLContext:
    try:
        host = x509.IPAddress(ipaddress.IPv4Address(address))
    except ValueError:
        raise StreamrecError(f"{address!r} is not an address such as 192.168.1.20") from None
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "streamrec")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=90))
        .add_extension(x509.SubjectAlternativeName([host]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .sign(key, hashes.SHA256())
    )
    pem, context = serialization.Encoding.PEM, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    with tempfile.TemporaryDirectory() as folder:  # ssl reads keys only from files
        Path(folder, "phone.pem").write_bytes(secret + certificate.public_bytes(pem))
        context.load_cert_chain(Path(folder, "phone.pem"))
    return context
