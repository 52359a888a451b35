"""A service on boto3 that knows nothing of Reknock. Its environment has the endpoint and the token."""

import json
import os

import boto3

sqs = boto3.resource("sqs")
client = sqs.meta.client


def refused(error, call, **arguments):
    try:
        call(**arguments)
    except error:
        return
    raise AssertionError(f"{call.__name__} did not raise {error.__name__}")


dlq = sqs.create_queue(QueueName="orders-dlq")
policy = json.dumps({"deadLetterTargetArn": dlq.attributes["QueueArn"], "maxReceiveCount": "1"})
orders = sqs.create_queue(QueueName="orders", Attributes={"RedrivePolicy": policy}, tags={"team": "shop"})
assert orders.url == os.environ["AWS_ENDPOINT_URL_SQS"] + "/123456789012/orders", orders.url
assert [queue.url for queue in sqs.queues.page_size(1)] == [orders.url, dlq.url]
assert [queue.url for queue in dlq.dead_letter_source_queues.all()] == [orders.url]
assert client.list_queue_tags(QueueUrl=orders.url)["Tags"] == {"team": "shop"}
refused(client.exceptions.QueueDoesNotExist, sqs.get_queue_by_name, QueueName="missing")
refused(client.exceptions.QueueNameExists, sqs.create_queue, QueueName="orders", Attributes={"DelaySeconds": "1"})
refused(client.exceptions.ReceiptHandleIsInvalid, client.delete_message, QueueUrl=orders.url, ReceiptHandle="none")

attributes = {"scan": {"DataType": "Binary", "BinaryValue": b"\x00\xff"}}
orders.send_messages(Entries=[{"Id": body, "MessageBody": body, "MessageAttributes": attributes} for body in ("good", "poison")])
good, poison = orders.receive_messages(MaxNumberOfMessages=10, MessageAttributeNames=["All"])
assert (good.body, good.message_attributes) == ("good", attributes)
good.delete()
poison.change_visibility(VisibilityTimeout=0)
assert [message.body for message in dlq.receive_messages(WaitTimeSeconds=20)] == ["poison"]

client.start_message_move_task(SourceArn=dlq.attributes["QueueArn"])
assert [message.message_id for message in orders.receive_messages(WaitTimeSeconds=20)] == [poison.message_id]
assert client.list_message_move_tasks(SourceArn=dlq.attributes["QueueArn"])["Results"][0]["Status"] == "COMPLETED"
orders.purge()
orders.reload()
assert orders.attributes["ApproximateNumberOfMessagesNotVisible"] == "0"
orders.delete()
