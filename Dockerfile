FROM python:3.11.14-slim-bookworm

COPY pyproject.toml constraints.txt README.md /src/
COPY monitor /src/monitor
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[cloud,fast,avro,msk,protobuf]" \
    && rm -rf /src \
    && useradd --uid 10001 --create-home --home-dir /var/lib/skewd skewd \
    && chmod 755 /var/lib/skewd

# The config's folder may be read-only, and probes come from outside the container.
ENV SKEWD_LISTEN=0.0.0.0:12774
ENV SKEWD_STATE_PATH=/var/lib/skewd/state

USER 10001
WORKDIR /var/lib/skewd
EXPOSE 12774
ENTRYPOINT ["skewd"]
CMD ["run", "-c", "/etc/skewd/skewd.yaml"]
