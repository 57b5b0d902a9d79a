(** * The two replies that a script can predict
    Not trusted. They are a load from memory that nobody has written, and a thread's own bit in a ballot. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Answers Reads.
Import ListNotations.
Local Open Scope Z_scope.

Lemma little_endian_mod (memory : Z -> Z) (count : nat) :
  forall first n, (forall i, 0 <= i < Z.of_nat count -> (n / 256 ^ i) mod 256 = memory (first + i) mod 256) ->
  little_endian memory first count = n mod 256 ^ Z.of_nat count.
Proof.
  induction count as [|count IH]; intros first n same_bytes; [now rewrite Z.mod_1_r|].
  rewrite Nat2Z.inj_succ in *. rewrite Z.pow_succ_r, Z.rem_mul_r by lia. cbn [little_endian]. f_equal.
  - rewrite <- (Z.add_0_r first), <- same_bytes by lia. now rewrite Z.div_1_r.
  - f_equal. apply IH. intros i in_range. rewrite Z.div_div, <- Z.pow_succ_r, same_bytes by lia. do 2 f_equal. lia.
Qed.

Lemma ballot_bit {kind : collective} {given : list (Z * Z)} {source answer position : Z} :
  kind = Ballot \/ kind = Match -> answers kind given source answer -> 0 <= position ->
  Z.testbit answer position = existsb (fun entry => votes kind source (snd entry) && (fst entry =? position)) given.
Proof.
  intros polls answered natural.
  replace answer with (fold_right (fun entry bits => Z.lor (2 ^ fst entry) bits) 0
                         (filter (fun entry => votes kind source (snd entry)) given))
    by (symmetry; now destruct polls as [-> | ->]).
  clear answered. induction given as [|[voter vote] others IH]; [apply Z.bits_0|]. cbn [filter existsb fst snd].
  destruct (votes kind source vote); [|exact IH]. cbn [fold_right fst andb]. rewrite Z.lor_spec, IH. f_equal.
  destruct (Z.le_gt_cases 0 voter) as [real|negative]; [now apply Z.pow2_bits_eqb|].
  rewrite Z.pow_neg_r, Z.bits_0 by exact negative. symmetry. apply Z.eqb_neq. lia.
Qed.

Lemma same_lane (L : launch) (mask : Z) (t u : thread) :
  launched L t -> launched L u -> member L (Lanes mask) t u = true -> lane L u = lane L t -> u = t.
Proof.
  intros (t_x & t_y & _) (u_x & u_y & _) (together%same_block_iff & same_warp & _)%member_iff in_lane.
  assert (same_rank : rank L u = rank L t).
  { rewrite (Z.div_mod (rank L u) 32), (Z.div_mod (rank L t) 32) by easy. unfold warp, lane in *. congruence. }
  unfold rank in same_rank. rewrite !(Z.add_comm (thread_x _)) in same_rank.
  apply Z.div_mod_unique in same_rank as [same_row same_x]; [|now left..].
  rewrite !(Z.add_comm (thread_y _)) in same_row.
  apply Z.div_mod_unique in same_row as [same_z same_y]; [|now left..].
  destruct t, u, together as (same_column & same_line & same_plane). cbn in *. congruence.
Qed.

Lemma step_to_waiting {k : kernel} {c : contract} {L : launch} {t : thread} {s next : state} {reply : Z} {l : label} :
  step k c L t s reply = Some (l, next) -> status_of next = Waiting ->
  exists x name kind mask vote source rest, instructions (code next) = Meet x name kind mask vote source :: rest /\
    l = Arrives (meeting_in L t (values next) name kind mask) (value_in L t (values next) vote).
Proof.
  unfold step, run_terminator, run_instruction, finish. destruct (instructions (code s)) as [|i rest] eqn:its_code.
  { destruct (status_of s), (ending (code s)); try discriminate; now intros [= <- <-]. }
  destruct effect. destruct (status_of s); [|now intros [= <- <-]|discriminate].
  destruct find as [[]|]; [now intros [= <- <-]|]. destruct i; intros [= <- <-]; try discriminate. intros _.
  cbn [code values]. rewrite its_code. now repeat eexists.
Qed.

Section Replies.
Context {run : clean_run}.

Lemma launch_load {r : nat} {t : thread} {a : access} (ty : type) (reply : Z) :
  occurs G r t (Accesses a) -> (forall x b, reads k G r x b -> source_of G r (byte x) = None) ->
  is_shared k (target a) = false -> 0 < size_of ty -> size a = size_of ty -> loaded a = Some (bytes_of ty reply) ->
  compute (contents L) (OpInitial (target a) ty) (offset a) 0 0 = wrap ty reply.
Proof.
  intros happens unwritten global sized its_size its_value. cbn [compute].
  rewrite (little_endian_mod _ _ _ (bytes_of ty reply)); rewrite Z2Nat.id by lia.
  - apply (wrap_of_bits _ _ _ sized). intros b in_range. change 256 with (2 ^ 8). unfold bytes_of.
    now rewrite <- Z.pow_mul_r, Z.mod_pow2_bits_low, Z.land_spec, Z.ones_spec_low, andb_true_r by lia.
  - intros i in_range. set (x := Location (target a) None (offset a + i)).
    assert (reading : reads k G r x ((bytes_of ty reply / 256 ^ i) mod 256)).
    { exists t, a, (bytes_of ty reply). unfold covers, byte_of. cbn [x in_allocation byte copy].
      rewrite global, Z.add_simpl_l.
      repeat split; assumption || lia. }
    pose proof (reads_written _ _ _ _ is_consistent _ _ _ reading) as origin.
    rewrite (unwritten _ _ reading) in origin. now apply origin.
Qed.

Lemma unwritten_load {r : nat} {t : thread} {a : access} (ty : type) (reply : Z) :
  occurs G r t (Accesses a) ->
  (forall w u b, (w < r)%nat -> occurs G w u (Accesses b) -> stored b <> None -> target b <> target a) ->
  is_shared k (target a) = false -> 0 < size_of ty -> size a = size_of ty -> loaded a = Some (bytes_of ty reply) ->
  compute (contents L) (OpInitial (target a) ty) (offset a) 0 0 = wrap ty reply.
Proof.
  intros happens unwritten. apply (launch_load ty reply happens). intros x got reading.
  pose proof (reads_written _ _ _ _ is_consistent _ _ _ reading) as origin. destruct source_of as [w|]; [|reflexivity].
  destruct origin as (earlier & u & b & v & writing & [same_target _] & puts & _).
  destruct reading as (t' & a' & _ & again & [its_target _] & _). destruct (occurs_unique happens again) as [_ [= <-]].
  destruct (unwritten w u b earlier writing); congruence.
Qed.

Lemma latest_event (t : thread) (j : nat) :
  past t j = [] \/
  exists i reply l, (i < j)%nat /\ nth_error (events G) i = Some (Event t reply l) /\ past t j = past t (S i).
Proof.
  induction j as [|j IH]; [now left|].
  destruct (past_cases t j) as [(reply & l & found)| ->]; [right; exists j, reply, l; auto|].
  destruct IH as [none|(i & reply & l & earlier & rest)]; [now left|right; exists i, reply, l; auto].
Qed.

Section Departure.
Context {j : nat} {t : thread} {m : meeting} {from answer : Z}.
Context {x name : positive} {kind : collective} {mask : option term} {vote source : term} {rest : list instruction}.
Hypothesis leaves : occurs G j t (Leaves m from answer).
Hypothesis its_code : instructions (code (state_at t j)) = Meet x name kind mask vote source :: rest.

Lemma awaits_itself : exists i, awaited L G j i t (value_in L t (values (state_at t j)) vote).
Proof.
  pose proof leaves as [heard steps%event_steps].
  assert (waiting : status_of (state_at t j) = Waiting).
  { destruct (status_of (state_at t j)) eqn:status; [|reflexivity|];
      (apply step_not_waiting in steps; [easy|congruence]). }
  unfold step in steps. rewrite waiting, its_code in steps. injection steps as its_meeting _ _ _.
  destruct (latest_event t j) as [none|(i & given & l & earlier & found & latest)].
  { unfold state_at in waiting. now rewrite none in waiting. }
  pose proof (event_steps found) as arrival. unfold state_at at 2 in arrival. rewrite <- latest in arrival.
  fold (state_at t j) in arrival.
  destruct (step_to_waiting arrival waiting) as (? & ? & ? & ? & ? & ? & ? & same_code & ->).
  rewrite its_code in same_code. injection same_code as <- <- <- <- <- <- <-. rewrite its_meeting in found.
  pose proof (ex_intro _ given found : occurs G i t _) as arrives.
  exists i, t, m, from, answer, m. repeat split; try assumption; [exact (arrives_as_member arrives)|].
  unfold arrivals_before. fold (past t i) (past t j). rewrite latest, (past_event found), filter_app, app_length.
  cbn [filter arrives_in label_of]. rewrite (proj2 (group_eqb_eq _ _) eq_refl). symmetry. apply Nat.add_1_r.
Qed.

Theorem own_vote {lanes : Z} :
  kind_of m = Ballot \/ kind_of m = Match -> group_of m = Lanes lanes ->
  Z.testbit answer (lane L t) = votes (kind_of m) from (value_in L t (values (state_at t j)) vote).
Proof.
  intros ballot of_warp. destruct awaits_itself as [i own].
  destruct (answers_group _ _ _ _ is_consistent _ _ _ _ _ leaves) as (given & _ & complete & answered).
  rewrite (ballot_bit ballot answered) by apply lane_range. apply eq_true_iff_eq. rewrite existsb_exists. split.
  - intros (entry & ([u value] & <- & [other waited]%complete)%in_map_iff & [voted in_lane%Z.eqb_eq]%andb_prop).
    destruct (awaited_by leaves waited) as (n & arrives & _ & same_group & invited & number).
    destruct (awaited_by leaves own) as (r & again & _ & that_group & _ & that_number).
    unfold concerns in invited. rewrite of_warp in invited.
    assert (u = t) as ->
      by exact (same_lane _ _ _ _ (occurs_launched leaves) (occurs_launched arrives) invited in_lane).
    pose proof (arrivals_increase arrives again same_group) as not_before.
    pose proof (arrivals_increase again arrives that_group) as not_after.
    assert (other = i) as -> by lia. now destruct (occurs_unique arrives again) as [_ [= _ <-]].
  - intros voted. eexists. split; [apply in_map, complete; exists i; exact own|]. cbn [fst snd].
    now rewrite voted, Z.eqb_refl.
Qed.
End Departure.
End Replies.
